//! The labels of a trace, from the words that end it.

use crate::base::os::memory;
use crate::base::pprof::{FIXED_STRINGS, Fixed};
use crate::profile::{LabelText, LabelValue, Labels, PROCESS_ID, PROCESS_NAME, THREAD_ID, THREAD_NAME};
use crate::sampler::names::NameId;
use crate::sampler::output::{State, ThreadTag};

/// The thread's tag, and then its name.
pub type TraceEnd = [u64; 3];

pub fn of(&[tag, name @ ..]: &TraceEnd, program_name: &'static [u8]) -> Labels {
    let (tag, fixed) = (ThreadTag::of_word(tag), |text: Fixed| FIXED_STRINGS[text as usize]);
    let number = |number: i64| (number != 0).then_some(LabelValue::Number(number, "".into()));
    let text = |text: LabelText| (!text.is_empty()).then_some(LabelValue::Text(text));
    let state = match tag.state {
        None => Fixed::Empty,
        Some(State::Waiting) => Fixed::Waiting,
        Some(State::Running) => Fixed::Running,
    };
    let ours = [
        (PROCESS_ID, number(std::process::id().into())),
        (PROCESS_NAME, text(String::from_utf8_lossy(program_name))),
        (THREAD_ID, number(tag.tid.into())),
        (THREAD_NAME, text(thread_name(&name))),
        (fixed(Fixed::State), text(fixed(state).into())),
    ];
    let ours = ours.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
    let hosts = tag.labels.pairs().map(|(key, value)| {
        (String::from_utf8_lossy(key.bytes()), LabelValue::Text(String::from_utf8_lossy(value.bytes())))
    });
    let mut labels: Vec<_> = ours.chain(hosts).collect();
    labels.sort();
    labels.shrink_to_fit();
    Labels(labels)
}

fn thread_name(words: &[u64; 2]) -> LabelText {
    if let [0, frame] = *words {
        let name = NameId::of_frame(frame).and_then(NameId::get);
        return String::from_utf8_lossy(name.map_or(b"", |name| name.function.bytes()));
    }
    let bytes = memory::as_bytes(words).split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes).into_owned().into()
}

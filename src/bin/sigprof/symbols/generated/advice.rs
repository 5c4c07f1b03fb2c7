//! Says how to get names, when much of a profile is generated code that has none.

use super::is_unnamed;
use crate::profile::{LabelValue, Mapping, PROCESS_NAME, Profile, Sample};
use crate::terminal::percent;
use foldhash::HashMap;
use std::os::unix::ffi::OsStrExt;

/// Less than one part in this many is not worth a line.
const NOTABLE_SHARE: u64 = 5;

#[derive(Clone, Copy)]
enum Runtime {
    Node,
    Jvm,
}

impl Runtime {
    /// From the name of a process, a program or a library.
    fn called(name: &[u8]) -> Option<Self> {
        match name.split(|&byte| byte == b'.').next()? {
            b"node" | b"nodejs" | b"libnode" => Some(Self::Node),
            b"java" | b"libjvm" => Some(Self::Jvm),
            _ => None,
        }
    }

    fn advice(self, pid: &str) -> String {
        match self {
            Self::Node => "run node with --perf-basic-prof".into(),
            Self::Jvm => format!(
                "run `jcmd {pid} Compiler.perfmap` and record again, or for whole stacks \
                 `jcmd {pid} JVMTI.agent_load /PATH/libsigprof.so /tmp/cpu.pb.gz`"
            ),
        }
    }
}

/// It is for the process with the most such code.
pub fn for_unnamed_code(profile: &Profile) -> Option<String> {
    let location = |id: &u32| &profile.locations[*id as usize];
    let label = |sample: &Sample, key| profile.label_sets[sample.labels as usize].get(key);
    let pid_of = |sample: &Sample| super::pid_of(&profile.label_sets[sample.labels as usize]);
    let mut by_pid = HashMap::<_, u64>::default();
    for sample in profile.samples.iter().filter(|it| it.stack.first().map(location).is_some_and(is_unnamed)) {
        *by_pid.entry(pid_of(&sample)).or_default() += sample.values[profile.types.default];
    }
    let (unnamed, total) =
        (by_pid.values().sum::<u64>(), *profile.samples.totals().get(profile.types.default)?);
    let (&pid, _) =
        by_pid.iter().max_by_key(|&(pid, value)| (value, pid)).filter(|_| unnamed > total / NOTABLE_SHARE)?;

    let by_file = |it: &Mapping| Runtime::called(it.path.file_name()?.as_bytes());
    let by_mapping: Vec<_> = profile.mappings.iter().map(by_file).collect();
    let runtime = profile.samples.iter().filter(|sample| pid_of(sample) == pid).find_map(|sample| {
        let by_name = || match label(&sample, PROCESS_NAME)? {
            LabelValue::Text(name) => Runtime::called(name.as_bytes()),
            LabelValue::Number(..) => None,
        };
        sample.stack.iter().find_map(|id| by_mapping[location(id).mapping? as usize]).or_else(by_name)
    })?;
    let advice = runtime.advice(&pid.map_or("PID".into(), |pid| pid.to_string()));
    Some(format!("{} of the profile is generated code with no names; {advice}", percent(unnamed, total)))
}

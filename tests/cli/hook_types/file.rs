//! Makes up a process's file, as the library lays it out with the heap and locks on.

use crate::formats::pprof::{nested, numbers};
use crate::support::Workspace;
use prost::encoding::uint64;

pub const PAIRS: [[&str; 3]; 6] = [
    ["samples", "cpu", "nanoseconds"],
    ["alloc_objects", "alloc_space", "bytes"],
    ["inuse_objects", "inuse_space", "bytes"],
    ["peak_objects", "peak_space", "bytes"],
    ["contentions", "delay", "nanoseconds"],
    ["caused_contentions", "caused_delay", "nanoseconds"],
];
pub const MB: u64 = 1_000_000;
pub const MS: u64 = 1_000_000;

/// The name of its amount, its stack from the root, its count and its amount.
pub type Sample<'a> = (&'a str, &'a str, u64, u64);

/// It covers ten seconds from `second`.
pub fn save(workspace: &Workspace, name: &str, pid: u64, second: u64, samples: &[Sample]) {
    let (mut bytes, mut strings) = (Vec::new(), vec![String::new()]);
    let mut string = |text: &str| {
        strings.push(text.into());
        strings.len() as u64 - 1
    };
    for [count, amount, unit] in PAIRS {
        bytes.extend(numbers(1, &[(1, string(count)), (2, string("count"))]));
        bytes.extend(numbers(1, &[(1, string(amount)), (2, string(unit))]));
    }
    uint64::encode(14, &string("cpu"), &mut bytes);
    uint64::encode(9, &((1_800_000_000 + second) * 1000 * MS), &mut bytes);
    // A window is finished just after the next has begun.
    uint64::encode(10, &(10_003 * MS), &mut bytes);
    let mut id = 0;
    for &(kind, stack, count, amount) in [("cpu", "profiler_lost_samples", 0, 0)].iter().chain(samples) {
        let mut fields = numbers(3, &[(1, string("pid")), (3, pid)]);
        for function in stack.rsplit(';') {
            id += 1;
            bytes.extend(numbers(5, &[(1, id), (2, string(function))]));
            let mut location = numbers(4, &[(1, id)]);
            uint64::encode(1, &id, &mut location);
            bytes.extend(nested(4, &[location]));
            uint64::encode(1, &id, &mut fields);
        }
        let values = PAIRS.map(|pair| if pair[1] == kind { [count, amount] } else { [0, 0] });
        uint64::encode_packed(2, values.as_flattened(), &mut fields);
        bytes.extend(nested(2, &[fields]));
    }
    bytes.extend(strings.into_iter().flat_map(|text| nested(6, &[text.into()])));
    std::fs::write(workspace.path(name), bytes).unwrap();
}

/// `run.pb` has something of each pair.
pub fn with_run() -> Workspace {
    let workspace = Workspace::new();
    let samples = [
        ("cpu", "main;spin", 9, 9 * MS),
        ("alloc_space", "main;spin", 5000, 90 * MB),
        ("alloc_space", "main;keep", 30, 9 * MB),
        ("alloc_space", "profiler_lost_samples", 70, MB),
        ("inuse_space", "main;keep", 20, 6 * MB),
        ("inuse_space", "main;spin", 0, 0),
        ("peak_space", "main;keep", 25, 8 * MB),
        ("delay", "main;wait", 300, 1500 * MS),
        ("delay", "profiler_lost_samples", 1, 500 * MS),
        ("caused_delay", "main;hold", 301, 2000 * MS),
    ];
    save(&workspace, "run.pb", 7, 0, &samples);
    workspace
}

//! Profiles with several sample types.

use super::pprof::{nested, numbers};
use super::*;
use prost::encoding::uint64;

const CPU: (&str, &str) = ("cpu", "nanoseconds");
const FAULTS: (&str, &str) = ("page-faults", "count");

/// As the library lays it out. A sample is a function under `main`, its event's index, a count and a value.
fn file(events: &[(&str, &str)], samples: &[(&str, usize, u64, u64)]) -> Vec<u8> {
    let (mut bytes, mut strings) = (Vec::new(), vec![String::new()]);
    let mut string = |text: &str| {
        strings.push(text.into());
        strings.len() as u64 - 1
    };
    for (index, (name, unit)) in events.iter().enumerate() {
        let count = if index == 0 { "samples".into() } else { format!("{name}_samples") };
        bytes.extend(numbers(1, &[(1, string(&count)), (2, string("count"))]));
        bytes.extend(numbers(1, &[(1, string(name)), (2, string(unit))]));
    }
    uint64::encode(14, &string(events[0].0), &mut bytes);
    for (id, name) in (1..).zip(["main"].into_iter().chain(samples.iter().map(|sample| sample.0))) {
        bytes.extend(numbers(5, &[(1, id), (2, string(name))]));
        bytes.extend(nested(4, &[vec![8, id as u8], numbers(4, &[(1, id)])]));
    }
    for (id, &(_, event, count, value)) in (2..).zip(samples) {
        // Each event has a packed field of its own.
        let mut fields = nested(1, &[vec![id, 1]]);
        for index in 0..events.len() {
            uint64::encode_packed(2, &if index == event { [count, value] } else { [0, 0] }, &mut fields);
        }
        bytes.extend(nested(2, &[fields]));
    }
    bytes.into_iter().chain(strings.into_iter().flat_map(|text| nested(6, &[text.into()]))).collect()
}

/// 9 ms of cpu in 9 samples, and 700 page faults in 7.
pub fn two_events() -> Vec<u8> {
    let samples =
        [("spin", 0, 6, 6_000_000), ("both", 0, 3, 3_000_000), ("both", 1, 2, 200), ("touch", 1, 5, 500)];
    file(&[CPU, FAULTS], &samples)
}

fn with_files() -> Workspace {
    let workspace = Workspace::new();
    fs::write(workspace.path("two.pb"), two_events()).unwrap();
    let samples = [("touch", 0, 1, 100), ("spin", 1, 1, 2_000_000), ("read", 2, 4, 4096)];
    fs::write(workspace.path("three.pb"), file(&[FAULTS, CPU, ("read", "bytes")], &samples)).unwrap();
    fs::write(workspace.path("cpu.pb"), file(&[CPU], &[("spin", 0, 1, 1_000_000)])).unwrap();
    fs::write(workspace.path("faults.pb"), file(&[FAULTS], &[("touch", 0, 1, 1)])).unwrap();
    workspace
}

fn run(workspace: &Workspace, arguments: &str) -> Outcome {
    workspace.sigprof(&Vec::from_iter(arguments.split(' ')))
}

fn first_line(workspace: &Workspace, arguments: &str) -> String {
    run(workspace, arguments).success().stdout.lines().next().unwrap().into()
}

/// The sample types that Go's pprof finds, and the total of each.
fn go_totals(workspace: &Workspace, file: &str) -> (String, Vec<u64>) {
    let raw = workspace.go_pprof(&["-raw", "-symbolize=none", file]);
    let mut lines =
        raw.lines().skip_while(|&line| line != "Samples:").skip(1).take_while(|&it| it != "Locations");
    let types = lines.next().unwrap().trim().to_owned();
    let mut totals = vec![0; types.split(' ').count()];
    for (values, _) in lines.filter(|line| !line.contains('[')).filter_map(|line| line.split_once(':')) {
        totals
            .iter_mut()
            .zip(values.split_whitespace())
            .for_each(|(sum, it)| *sum += it.parse::<u64>().unwrap());
    }
    (types, totals)
}

#[test]
fn a_report_has_only_the_picked_event() {
    let workspace = with_files();
    let folded = |flags: &str| run(&workspace, &format!("report --format folded {flags}"));
    assert_read(folded("two.pb"), "main;both 3000000\nmain;spin 6000000\n", "");
    assert_read(folded("--samples two.pb"), "main;both 3\nmain;spin 6\n", "");
    assert_read(folded("--event page-faults two.pb"), "main;both 200\nmain;touch 500\n", "");
    assert_read(folded("--event Page-Faults --samples two.pb"), "main;both 2\nmain;touch 5\n", "");
    assert_refused(folded("--event cycles two.pb"), "it has no event cycles, and measures cpu, page-faults");

    for format in ["top", "tree", "lines"] {
        let text =
            run(&workspace, &format!("report --format {format} --event page-faults two.pb")).success().stdout;
        assert!(
            text.starts_with("Total: 700 of page-faults in 7 samples\n") && !text.contains("spin"),
            "{text}"
        );
    }
    for (ending, other) in [("html", "\"spin\""), ("svg", ">spin")] {
        run(&workspace, &format!("convert --event page-faults two.pb -o graph.{ending}")).success();
        let graph = fs::read_to_string(workspace.path(&format!("graph.{ending}"))).unwrap();
        assert!(graph.contains("touch") && !graph.contains(other));
    }
}

#[test]
fn several_inputs_stay_on_the_event_of_the_first() {
    let workspace = with_files();
    assert_eq!(
        first_line(&workspace, "report two.pb three.pb cpu.pb"),
        "Total: 12.00 ms of cpu in 11 samples"
    );
    assert_eq!(first_line(&workspace, "report three.pb two.pb"), "Total: 800 of page-faults in 8 samples");
    assert!(run(&workspace, "diff two.pb three.pb").success().stdout.contains("Change: -7.00 ms"));
    assert!(
        run(&workspace, "diff --event page-faults two.pb three.pb")
            .success()
            .stdout
            .contains("Change: -600 ")
    );
    assert_refused(run(&workspace, "report two.pb faults.pb"), "it measures page-faults in count");
    assert_refused(run(&workspace, "convert cpu.pb faults.pb -o sum.pb"), "it measures page-faults in count");
}

#[test]
fn go_finds_every_type_after_a_conversion_or_a_sum() {
    let workspace = with_files();
    let converted = |inputs: &str| {
        run(&workspace, &format!("convert {inputs} -o out.pb.gz")).success();
        go_totals(&workspace, "out.pb.gz")
    };
    let two = "samples/count cpu/nanoseconds[dflt] page_faults_samples/count page_faults/count";
    assert_eq!(go_totals(&workspace, "two.pb"), (two.replace("page_", "page-"), vec![9, 9_000_000, 7, 700]));
    assert_eq!(converted("two.pb"), (two.into(), vec![9, 9_000_000, 7, 700]));
    assert_eq!(converted("--focus both two.pb"), (two.into(), vec![3, 3_000_000, 2, 200]));
    assert_eq!(
        converted("--event page-faults two.pb"),
        ("samples/count page_faults/count".into(), vec![7, 700])
    );
    assert_eq!(
        converted("cpu.pb three.pb two.pb"),
        (format!("{two} read_samples/count read/bytes"), vec![11, 12_000_000, 8, 800, 4, 4096])
    );
    let top = workspace.go_pprof(&["-top", "-sample_index=page_faults", "out.pb.gz"]);
    assert_eq!([row(&top, "touch"), row(&top, "main")], [[600, 600], [0, 800]]);
    assert_eq!(
        first_line(&workspace, "report --event read out.pb.gz"),
        "Total: 4.10 kB of read in 4 samples"
    );
}

#[test]
fn a_format_of_one_value_gets_the_first_event_or_the_picked_one() {
    let workspace = with_files();
    run(&workspace, "convert two.pb -o first.prof").success();
    assert_eq!(value_of(&workspace.folded("first.prof"), ""), 9_000_000);
    run(&workspace, "convert --event page-faults two.pb -o second.prof").success();
    assert_eq!(
        first_line(&workspace, "report --event page-faults second.prof"),
        "Total: 700 of page-faults in 7 samples"
    );
    assert_refused(
        run(&workspace, "report --event cpu second.prof"),
        "it has no event cpu, and measures page-faults",
    );
}

#[test]
fn callgrind_has_a_cost_for_each_event() {
    let workspace = with_files();
    run(&workspace, "convert two.pb -o out.callgrind").success();
    let mut annotate = workspace.command("callgrind_annotate");
    let outcome =
        workspace.run(annotate.args(["--threshold=100", "--inclusive=yes", "out.callgrind"])).success();
    assert!(
        outcome.stdout.contains("Events recorded:  cpu pagefaults") && outcome.stderr.is_empty(),
        "{}",
        outcome.stdout
    );
    let costs = |text: &str| -> Vec<u64> {
        let line = outcome.stdout.lines().find(|line| line.contains(text)).unwrap();
        line.split_whitespace().filter_map(|word| word.replace(',', "").parse().ok()).collect()
    };
    assert_eq!(
        ["PROGRAM TOTALS", ":main", ":both"].map(costs),
        [[9_000_000, 700], [9_000_000, 700], [3_000_000, 200]]
    );
}

#[test]
fn a_heap_profile_of_go_keeps_its_four_types() {
    let workspace = super::pprof::with_profiles_of_go();
    for name in ["heap.pprof", "allocs.pprof"] {
        run(&workspace, &format!("convert {name} -o out.pb")).success();
        assert_eq!(go_totals(&workspace, "out.pb"), go_totals(&workspace, name));
    }
    let allocate = |flags: &str| {
        let stacks =
            run(&workspace, &format!("report --format folded --focus main.allocate$ {flags} out.pb"))
                .success();
        stacks
            .stdout
            .lines()
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum::<u64>()
    };
    assert_eq!(["--event alloc_space", "--event inuse_space"].map(|flags| allocate(flags) >> 20), [8, 2]);
    assert_eq!(allocate("--event inuse_space --samples"), allocate("--event inuse_objects"));
    assert!(allocate("--event alloc_objects") >= allocate("--event inuse_objects") + 6);
}

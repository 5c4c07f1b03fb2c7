//! Files that are gone, changed or damaged.

use super::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

#[test]
fn a_rebuilt_binary_gives_one_warning_and_no_names() {
    let workspace = sampled_chain(&[]);
    workspace.compile(CHAIN, "chain", &["-Dhidden=renamed"]);
    let named = named(&workspace, &[RAW], &[]);
    named.assert_one_warning("chain: it has changed");
    assert!(
        named.hottest().contains(";chain+0x") && !named.has("main") && !named.has("renamed"),
        "{named:#?}"
    );
}

#[test]
fn a_missing_file_gives_one_warning_if_samples_touch_it() {
    let workspace = Workspace::new();
    shell(&workspace, "gcc -shared -nostdlib -x c /dev/null -o idle.so");
    for (flag, file) in [("-O1", "first.pb"), ("-O2", "second.pb")] {
        workspace.compile(CHAIN, "chain", &[flag, "-Wl,--no-as-needed", "./idle.so"]);
        sample(&workspace, "chain");
        shell(&workspace, &format!("mv {RAW} {file}"));
    }
    shell(&workspace, "rm chain idle.so");
    named(&workspace, &["first.pb", "second.pb"], &[]).assert_one_warning("chain: No such file");
}

#[test]
fn a_named_profile_needs_no_files() {
    let workspace = Workspace::new();
    workspace.compile(CHAIN, "chain", &[]);
    workspace.compile(CHAIN, "stripped", &["-s"]);
    workspace
        .sigprof(&["record", "--", "sh", "-c", "./chain; ./stripped; cp chain brief; ./brief; rm brief"])
        .success();
    let before = named(&workspace, &["profile.pb.gz"], &[]);
    shell(&workspace, "rm chain stripped");
    let after = named(&workspace, &["profile.pb.gz"], &[]);
    assert!(after.has(WITH_DWARF) && after.warnings.is_empty(), "{after:#?}");
    assert_eq!(before.stacks, after.stacks);
}

#[test]
fn a_path_may_lead_to_anything() {
    let workspace = sampled_chain(&[]);
    shell(&workspace, "mv chain kept");
    for (script, cause) in [
        ("mkfifo chain", "not a regular file"),
        ("mkdir chain", "not a regular file"),
        ("ln -s /dev/zero chain", "not a regular file"),
        ("ln -s /proc/self/status chain", "not an ELF file"),
        ("ln -s chain chain", "symbolic links"),
        ("touch chain", "not an ELF file"),
        ("echo some text > chain", "not an ELF file"),
        ("head -c 100 kept > chain", "damaged"),
    ] {
        shell(&workspace, &format!("rm -rf chain; {script}"));
        named(&workspace, &[RAW], &[]).assert_one_warning(cause);
    }
}

#[test]
fn endless_nesting_leaves_the_symbol_table() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/symbols/nested.s", "nested", &["-g0"]);
    make_profile(&workspace, "nested", &[address_of(&workspace, "nested", "main")]);
    let named = named(&workspace, &["made.prof"], &[]);
    named.assert_one_warning("debug information is damaged");
    assert_eq!(named.hottest(), "main");
}

#[test]
fn random_damage_never_crashes() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/symbols/shapes.cpp", "shapes", &["-Wl,-z,noseparate-code,-z,norelro"]);
    let start = address_of(&workspace, "shapes", "_init");
    make_profile(
        &workspace,
        "shapes",
        &Vec::from_iter((start..address_of(&workspace, "shapes", "_fini")).step_by(4)),
    );
    let whole = fs::read(workspace.path("shapes")).unwrap();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut outcomes = std::collections::HashSet::new();
    for _ in 0..200 {
        let mut bytes = whole.clone();
        for _ in 0..random.random_range(1..20) {
            let (at, length) = (random.random_range(0..bytes.len() - 8), random.random_range(1..=8));
            bytes[at..at + length].fill([0, 0xff, random.random()][random.random_range(0..3)]);
        }
        fs::write(workspace.path("shapes"), bytes).unwrap();
        outcomes.insert(named(&workspace, &["made.prof"], &[]).warnings.is_empty());
    }
    assert_eq!(outcomes.len(), 2, "some damage should be noticed, and some be harmless");
}

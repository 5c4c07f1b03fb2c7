//! Profiles of a WebAssembly guest. `tests/wasmtime.rs` has a real engine's.

use super::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

const MODULE_HEADER: &[u8] = b"\0asm\x01\0\0\0";
const COMPONENT_HEADER: &[u8] = b"\0asm\x0d\0\x01\0";
/// No locals, three `nop`s and `end`.
const BODY: &[u8] = b"\0\x01\x01\x01\x0b";

/// The number takes five bytes, as it does before linking.
fn number(value: usize) -> Vec<u8> {
    (0..5).map(|place| (value >> (7 * place)) as u8 & 0x7f | if place < 4 { 0x80 } else { 0 }).collect()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}

fn section(id: u8, content: &[u8]) -> Vec<u8> {
    [vec![id], sized(content)].concat()
}

fn list(id: u8, items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let items = Vec::from_iter(items);
    section(id, &[number(items.len()), items.concat()].concat())
}

/// It imports function 0 and a memory, defines `count` more functions, and exports the first of those.
fn module(count: usize, names: &[(usize, &str)]) -> Vec<u8> {
    let names = names.iter().map(|(index, name)| [number(*index), sized(name.as_bytes())].concat());
    let sections = [
        MODULE_HEADER.into(),
        list(1, [b"\x60\0\0".into()]),
        list(2, [b"\x01e\x01m\x02\0\x01".into(), b"\x01e\x01f\0\0".into()]),
        list(3, vec![vec![0]; count]),
        list(6, vec![b"\x7f\0\x41\0\x0b".into(); 3]),
        list(7, [b"\x06global\x03\x02".into(), b"\x08exported\0\x01".into()]),
        list(10, vec![sized(BODY); count]),
        if names.len() == 0 { Vec::new() } else { section(0, &[sized(b"name"), list(1, names)].concat()) },
    ];
    sections.concat()
}

fn starts_of_bodies(file: &[u8]) -> Vec<u64> {
    (0..file.len()).filter(|&at| file[at..].starts_with(BODY)).map(|at| at as u64).collect()
}

/// Writes `guest.prof`, with a sample of each stack. They begin at the leaf.
fn make_guest_profile(workspace: &Workspace, file: &str, word_bytes: usize, stacks: &[Vec<u64>]) {
    let mut words = vec![0, 3, 0, 1000, 0];
    for stack in stacks {
        words.extend([1, stack.len() as u64, stack[0]]);
        words.extend(stack[1..].iter().map(|caller| caller + 1));
    }
    words.extend([0, 1, 0]);
    let words = words.into_iter().flat_map(|word| word.to_le_bytes().into_iter().take(word_bytes));
    let maps = format!("00000000-ffffffff r-xp 00000000 00:00 0 {}\n", workspace.path(file).display());
    fs::write(workspace.path("guest.prof"), Vec::from_iter(words.chain(maps.bytes()))).unwrap();
    vouch_for(workspace, file);
}

/// Gives `guest.prof` the id of the file as it is now.
fn vouch_for(workspace: &Workspace, file: &str) {
    let (path, mut crc) = (workspace.path(file), flate2::Crc::new());
    crc.update(&fs::read(&path).unwrap());
    let line = format!("# 00000000-ffffffff {} (@0) {:08x}{:08x}\n", path.display(), crc.amount(), crc.sum());
    let profile = [fs::read(workspace.path("guest.prof")).unwrap(), line.into()].concat();
    fs::write(workspace.path("guest.prof"), profile).unwrap();
}

/// One stack from the first function to the last, sampled at the first and the last byte of each.
fn sampled_guest(name: &str, file: &[u8], word_bytes: usize) -> Workspace {
    let workspace = Workspace::new();
    fs::write(workspace.path(name), file).unwrap();
    let stack = |step| starts_of_bodies(file).iter().rev().map(|start| start + step).collect();
    make_guest_profile(&workspace, name, word_bytes, &[stack(0), stack(BODY.len() as u64 - 1)]);
    workspace
}

#[track_caller]
fn assert_only_stack(workspace: &Workspace, profile: &str, stack: &str) {
    let named = named(workspace, &[profile], &[]);
    assert_eq!((named.stacks, named.warnings), (vec![(stack.into(), 2_000_000)], vec![]));
}

#[test]
fn names_come_from_the_name_section() {
    let names = [
        (0, "imported"),
        (1, "main"),
        (2, "_ZN2ns5Class6methodEi"),
        (4, "_RNvCs1234_3app4leaf"),
        (3, "_ZN3app4work17h0123456789abcdefE"),
        (5, "app::bound::h0123456789abcdef"),
    ];
    for word_bytes in [4, 8] {
        let workspace = sampled_guest("no suffix", &module(5, &names), word_bytes);
        workspace.sigprof(&["convert", "guest.prof", "-o", "guest.pb.gz"]).success();
        for profile in ["guest.prof", "guest.pb.gz"] {
            assert_only_stack(&workspace, profile, "main;ns::Class::method;app::work;app::leaf;app::bound");
        }
    }
}

#[test]
fn a_function_with_no_name_takes_its_export_or_its_start() {
    for names in [&[][..], &[(1, ""), (9, "absent")]] {
        let file = module(2, names);
        let stack = format!("exported;guest.wasm+{:#x}", starts_of_bodies(&file)[1]);
        assert_only_stack(&sampled_guest("guest.wasm", &file, 4), "guest.prof", &stack);
    }
}

#[test]
fn each_module_of_a_component_has_its_own_names() {
    let inner = [COMPONENT_HEADER, &section(1, &module(1, &[(1, "inner")]))].concat();
    let sections = [section(1, &module(1, &[(1, "outer")])), section(4, &inner), section(1, &module(1, &[]))];
    let file = [COMPONENT_HEADER, &sections.concat()].concat();
    assert_only_stack(&sampled_guest("guest.wasm", &file, 4), "guest.prof", "outer;inner;exported");
}

#[test]
fn a_torn_foreign_or_missing_file_gives_one_warning_and_no_names() {
    let file = module(3, &[(1, "first"), (2, "second"), (3, "third")]);
    let workspace = sampled_guest("guest.wasm", &file, 4);
    let check = |cause| {
        let named = named(&workspace, &["guest.prof"], &[]);
        named.assert_one_warning(cause);
        let mut frames = named.stacks.iter().flat_map(|(stack, _)| stack.split(';'));
        assert!(frames.all(|frame| frame.starts_with("guest.wasm+0x")), "{named:#?}");
    };
    for (bytes, cause) in [
        (&file[..file.len() - 1], "cut off or damaged"),
        (&file[..starts_of_bodies(&file)[2] as usize], "cut off or damaged"),
        (&file[..6], "cut off or damaged"),
        (&module(2, &[(1, "other"), (2, "another")]), "it has changed"),
        (b"(module)", "not a WebAssembly file"),
        (&fs::read(workspace.library()).unwrap(), "not a WebAssembly file"),
    ] {
        fs::write(workspace.path("guest.wasm"), bytes).unwrap();
        vouch_for(&workspace, "guest.wasm");
        check(cause);
    }
    fs::remove_file(workspace.path("guest.wasm")).unwrap();
    check("No such file");
}

#[test]
fn a_rebuilt_module_gives_no_names() {
    let (workspace, file) = (Workspace::new(), module(2, &[(1, "hot"), (2, "icy")]));
    let host = workspace.compile_linked("tests/programs/guests/module_file.c", "host", &[]);
    let offset = starts_of_bodies(&file)[0].to_string();
    let record = |profile: &str| {
        let options = format!("file={profile},freq=1000,module=a module.wasm");
        workspace.run(workspace.command(&host).args([&options, &offset])).success();
    };
    let has_names = |named: &Named| {
        assert!(!named.stacks.is_empty());
        named.stacks.iter().any(|(stack, _)| stack.contains("hot") || stack.contains("icy"))
    };
    record("early.prof");
    for profile in ["guest.prof", "guest.pb.gz"] {
        fs::write(workspace.path("a module.wasm"), &file).unwrap();
        record(profile);
        let same = named(&workspace, &[profile], &[]);
        assert!(has_names(&same) && same.warnings.is_empty(), "{same:?}");
        fs::write(workspace.path("a module.wasm"), module(2, &[(1, "icy"), (2, "hot")])).unwrap();
        let rebuilt = named(&workspace, &[profile], &[]);
        rebuilt.assert_one_warning("it has changed");
        assert!(!has_names(&rebuilt), "{rebuilt:?}");
    }
    named(&workspace, &["early.prof"], &[]).assert_one_warning("has no checksum");
}

#[test]
fn deep_nesting_and_random_damage_never_crash() {
    const DEPTH: usize = 100_000;
    let core = module(1, &[(1, "core")]);
    let wrapper = |level: usize| {
        let id = if level == 0 { 1 } else { 4 };
        [COMPONENT_HEADER, &[id], &number(core.len() + level * (COMPONENT_HEADER.len() + 6))].concat()
    };
    let deep = Vec::from_iter((0..DEPTH).rev().flat_map(wrapper).chain(core.iter().copied()));
    assert_only_stack(&sampled_guest("guest.wasm", &deep, 4), "guest.prof", "core");

    let whole = [COMPONENT_HEADER, &section(1, &module(3, &[(1, "first"), (3, "third")]))].concat();
    let workspace = sampled_guest("guest.wasm", &whole, 4);
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut outcomes = std::collections::HashSet::new();
    for _ in 0..50 {
        let mut bytes = whole.clone();
        bytes[random.random_range(0..whole.len())] = random.random();
        fs::write(workspace.path("guest.wasm"), bytes).unwrap();
        vouch_for(&workspace, "guest.wasm");
        outcomes.insert(named(&workspace, &["guest.prof"], &[]).warnings.is_empty());
    }
    assert_eq!(outcomes.len(), 2, "some damage should be noticed, and some be harmless");
}

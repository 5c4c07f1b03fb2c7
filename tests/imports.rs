//! A module that says so lists its children in the order of their imports.

use std::fs;
use std::path::{Path, PathBuf};

const PROMISE: &str = "Each imports only from those above it.";

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.is_file())),
    }
}

/// The names that follow `prefix` in a path, also within braces.
fn names_after<'a>(text: &'a str, prefix: &str) -> Vec<&'a str> {
    let first_word =
        |text: &'a str| text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next();
    let rests = text
        .match_indices(prefix)
        .filter(|(at, _)| !text[..*at].ends_with("::"))
        .map(|(at, _)| &text[at + prefix.len()..]);
    let items = rests.flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list[..list.find('}').unwrap()].split(',').collect(),
        None => vec![rest],
    });
    items.filter_map(first_word).collect()
}

/// The imports from a later child, in the folder of the module that `path` names.
fn backward_imports(root: &Path, path: &str) -> Vec<String> {
    let (text, folder) = (fs::read_to_string(root).unwrap(), root.parent().unwrap());
    assert!(text.contains(PROMISE), "{root:?}");
    let lines = text.lines().map(|line| line.trim_start_matches("pub "));
    let children: Vec<_> = lines.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let mut found = Vec::new();
    for (index, child) in children.iter().enumerate() {
        for file in files_in(&folder.join(child)) {
            let code = fs::read_to_string(&file).unwrap();
            let is_child =
                [folder.join(child).with_extension("rs"), folder.join(child).join("mod.rs")].contains(&file);
            let mut names = names_after(&code, path);
            names.extend(names_after(&code, "super::").into_iter().filter(|_| is_child));
            let later = names.into_iter().filter(|name| children[index + 1..].contains(name));
            found.extend(later.map(|name| format!("{} imports {name}", file.display())));
        }
    }
    found
}

#[test]
fn imports_run_one_way() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = backward_imports(&source.join("lib.rs"), "crate::");
    found.extend(backward_imports(&source.join("bin/sigprof/main.rs"), "crate::"));
    for folder in ["loader", "event", "session", "endpoint"] {
        found.extend(backward_imports(&source.join(folder).join("mod.rs"), &format!("crate::{folder}::")));
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_circle_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("mod.rs", &*format!("// {PROMISE}\nmod a;\npub mod b;")),
        ("a.rs", "use super::{c, b::B};"),
        ("b.rs", "use super::a;"),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    assert_eq!(backward_imports(&folder.path().join("mod.rs"), "crate::x::").len(), 1);
}

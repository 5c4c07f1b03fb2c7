//! Declares every `SYS_*` number that the sampler names as an undefined symbol.
//!
//! The sampler makes its system calls inline, so `nm` would not see them otherwise.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

fn collect_names(path: &Path, names: &mut BTreeSet<String>) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|entry| collect_names(&entry.unwrap().path(), names));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let text = fs::read_to_string(path).unwrap();
        let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
        names.extend(words.filter(|word| word.starts_with("SYS_")).map(String::from));
    }
}

fn main() {
    let mut names = BTreeSet::new();
    for folder in ["../../src/base", "../../src/sampler"] {
        println!("cargo::rerun-if-changed={folder}");
        collect_names(Path::new(folder), &mut names);
    }
    let declare = |name| format!("unsafe extern \"C\" {{ pub safe static {name}: c_long; }}\n");
    let declarations: String = names.iter().map(declare).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("system_calls.rs"), declarations).unwrap();
}

//! The committed header is what cbindgen makes of the source, and strict compilers take it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const HEADER: &str = "include/sigprof.h";

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Naming the files keeps gperftools' functions and the libc wrappers out.
fn generate() -> String {
    let builder = cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(source("cbindgen.toml")).unwrap())
        .with_src(source("src/entry/c.rs"))
        .with_src(source("src/entry/guest_c.rs"))
        .with_src(source("src/sampler/guest/range.rs"))
        .with_src(source("src/entry/heap_c.rs"))
        .with_src(source("src/entry/jit.rs"))
        .with_src(source("src/entry/labels_c.rs"))
        .with_src(source("src/session/statistics.rs"));
    let mut text = Vec::new();
    builder.generate().unwrap().write(&mut text);
    String::from_utf8(text).unwrap()
}

#[test]
fn matches_the_source() {
    let generated = generate();
    if std::env::var_os("SIGPROF_UPDATE_HEADER").is_some_and(|value| value == "1") {
        fs::write(source(HEADER), &generated).unwrap();
    }
    assert!(
        fs::read_to_string(source(HEADER)).unwrap() == generated,
        "{HEADER} is out of date; run SIGPROF_UPDATE_HEADER=1 cargo test --test header"
    );
}

#[test]
fn is_strict_c99_and_cpp11_even_if_included_twice() {
    let header = tempfile::NamedTempFile::new().unwrap();
    fs::write(&header, generate()).unwrap();
    for (compiler, language, standard) in [("gcc", "c", "-std=c99"), ("g++", "c++", "-std=c++11")] {
        let mut command = Command::new(compiler);
        command.args(["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", standard, "-x", language]);
        let output = command.arg("-include").args([header.path(); 2]).output().unwrap();
        assert!(output.status.success(), "{standard}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

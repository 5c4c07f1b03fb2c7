//! `sigprof install`.

use crate::library::{HEADER, SHARED, SONAME, STATIC_GZIP};
use crate::output_file;
use anyhow::{Context, Result, ensure};
use clap_complete::{Shell, generate};
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Installs the libraries and the header for C and C++, and shell completions
#[derive(clap::Args)]
pub struct Arguments {
    /// Such as /usr/local or ~/.local
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    prefix: PathBuf,
}

/// `program` is what the completions describe.
pub fn run(arguments: Arguments, mut program: clap::Command) -> Result<()> {
    let prefix: PathBuf =
        std::path::absolute(&arguments.prefix).context("the prefix is empty")?.components().collect();
    let mut archive = Vec::new();
    flate2::read::GzDecoder::new(STATIC_GZIP).read_to_end(&mut archive)?;
    let mut completions = |shell: Shell| {
        let mut script = Vec::new();
        generate(shell, &mut program, "sigprof", &mut script);
        script
    };
    let filled =
        |template: &str| template.replace("@VERSION@", VERSION).replace("@SONAME@", SONAME).into_bytes();
    let files: [(&str, &[u8]); 9] = [
        (&format!("lib/{SONAME}"), SHARED),
        ("lib/libsigprof.a", &archive),
        ("include/sigprof.h", HEADER.as_bytes()),
        ("lib/pkgconfig/sigprof.pc", &pkg_config(&prefix)?.into_bytes()),
        ("lib/cmake/sigprof/sigprof-config.cmake", &filled(include_str!("install/sigprof-config.cmake"))),
        (
            "lib/cmake/sigprof/sigprof-config-version.cmake",
            &filled(include_str!("install/sigprof-config-version.cmake")),
        ),
        ("share/bash-completion/completions/sigprof", &completions(Shell::Bash)),
        ("share/zsh/site-functions/_sigprof", &completions(Shell::Zsh)),
        ("share/fish/vendor_completions.d/sigprof.fish", &completions(Shell::Fish)),
    ];
    for (name, bytes) in files {
        let path = prefix.join(name);
        let folder = path.parent().unwrap_or(&prefix);
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        // A program that is running keeps the old library, because this makes a new file.
        output_file::write(&path, |out| Ok(out.write_all(bytes)?))?;
    }
    let link = prefix.join("lib/libsigprof.so");
    let draft = tempfile::Builder::new()
        .make_in(prefix.join("lib"), |draft| std::os::unix::fs::symlink(SONAME, draft));
    draft
        .and_then(|draft| Ok(draft.persist(&link)?))
        .with_context(|| format!("cannot create {}", link.display()))?;

    let mut names = files.iter().map(|(name, _)| prefix.join(name)).chain([link]);
    Ok(names.try_for_each(|path| writeln!(io::stdout(), "{}", path.display()))?)
}

fn pkg_config(prefix: &Path) -> Result<String> {
    let text = prefix.to_str().filter(|text| !text.contains(char::is_control));
    let text = text.context(
        "pkg-config cannot hold a prefix with a control character or invalid UTF-8; choose another",
    )?;
    ensure!(!text.contains('$'), "pkg-config cannot hold a prefix with a $ in it; choose another");
    let escape =
        |character: char| " \\\"'#".contains(character).then_some('\\').into_iter().chain([character]);
    let escaped: String = text.chars().flat_map(escape).collect();
    // The loader looks in the first two by itself, and the linker would split a path at these characters.
    let needs_rpath = !["/usr", "/usr/local"].contains(&text) && !text.contains([',', ':']);
    let rpath = if needs_rpath { " -Wl,-rpath,${libdir}" } else { "" };
    Ok(format!(
        "prefix={escaped}\nincludedir=${{prefix}}/include\nlibdir=${{prefix}}/lib\n\n\
         Name: sigprof\nDescription: {}\nVersion: {VERSION}\n\
         Cflags: -I${{includedir}}\nLibs: -L${{libdir}}{rpath} -lsigprof\nLibs.private: -lpthread -lrt -ldl -lm\n",
        env!("CARGO_PKG_DESCRIPTION")
    ))
}

//! Compares the name that a user gave with those that there are.

use crate::error::Quoted;
use crate::profile::backtracking::affordable;

/// The linker's name of a symbol, or a demangled one, with or without its parameters.
pub struct Wanted<'a> {
    name: &'a str,
    without_spaces: String,
    /// Demangling is slow, and a mangled name has its identifiers in it.
    clue: &'a str,
}

pub struct Match {
    pub fullest_name: String,
    /// The compiler made it from the function that is wanted.
    pub is_copy: bool,
}

impl<'a> Wanted<'a> {
    pub fn new(name: &'a str) -> Self {
        let first_word =
            name.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').next();
        let clue = first_word.filter(|word| *word != "std" && *word != "operator").unwrap_or_default();
        Self { name, without_spaces: name.replace(' ', ""), clue }
    }

    pub fn compare(&self, symbol: &str) -> Option<Match> {
        let (base, suffix) = symbol
            .split_once('.')
            .filter(|_| symbol != self.name && !symbol.contains(".."))
            .unwrap_or((symbol, ""));
        (base.contains(self.clue) && !suffix.contains("cold") && !suffix.contains("part")).then_some(())?;
        let (mut names, is_copy) = (spellings(base), !suffix.is_empty());
        (base == self.name || names.iter().any(|other| other.replace(' ', "") == self.without_spaces)).then(
            || Match { fullest_name: names.pop().filter(|_| !is_copy).unwrap_or(symbol.into()), is_copy },
        )
    }
}

/// From the shortest to the fullest.
pub fn spellings(symbol: &str) -> Vec<String> {
    let short_options = cpp_demangle::DemangleOptions::new().no_return_type();
    let as_cpp = || {
        let parsed = cpp_demangle::Symbol::new(affordable(symbol.as_bytes())).ok()?;
        let names = [short_options.no_params(), short_options]
            .map(|options| parsed.demangle_with_options(&options).ok());
        names.into_iter().map(|name| Some(name?.replace("[abi:cxx11]", ""))).collect()
    };
    let as_rust = || rustc_demangle::try_demangle(symbol).ok().map(|name| vec![format!("{name:#}")]);
    let is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    is_mangled.then(|| as_rust().or_else(as_cpp)).flatten().unwrap_or(vec![symbol.into()])
}

/// The known name that is most like this one, if any is.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let rated = known
        .into_iter()
        .map(|other| (strsim::jaro_winkler(&other.to_lowercase(), &name.to_lowercase()), other));
    rated.filter(|&(likeness, _)| likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

pub fn did_you_mean(name: Option<&str>) -> String {
    name.map_or(String::new(), |name| format!(" did you mean {}?", Quoted(name.as_bytes())))
}

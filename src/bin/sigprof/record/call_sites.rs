//! Says in one line whose allocation or lock a stack is. Its leaf is often a library's, such as `strdup`.

use crate::profile::{CUT_STACK, GUESSED_CALLERS, NameId, Names, Profile, Sample};
use foldhash::HashMap;
use regex::Regex;
use std::cmp::Reverse;
use std::sync::LazyLock;

/// The most functions in a line.
const LONGEST: usize = 4;
/// Callers are added up to this many functions.
const USUAL: usize = 3;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the patterns are fixed")
}

static STANDARD_OBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(^|/)(ld-linux|ld-2|lib(c|pthread|stdc\+\+|c\+\+(abi)?|gcc_s|std|(je|tc|mi)malloc[a-z_]*))[-.][^/]*$",
    )
});
static STANDARD_SOURCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^/rustc/|^/rust/deps/|/rustlib/src/|/include/([^/]+/)?c\+\+/"));
/// For code with no lines. Rust's `<T as Trait>::method` belongs to the type if that has a path, or else to the trait.
static STANDARD_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(<&?(mut )?([^:]* as )?)?(std|core|alloc|hashbrown|__gnu_cxx|__rustc)::",
        r"|^(operator new|__rust_|__rdl_|__rg_|__gthread_|pthread_|(internal/)?(runtime|sync)\.)",
    ))
});
/// A program's own `xmalloc` or `take_lock` says little without its caller.
static WRAPPER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[Aa]lloc|[Ss]trn?[Dd]up|[Mm]utex|Lock|(^|[^bBcC])lock"));

struct Site {
    /// Innermost first. Past the site's own, they are the callers that all its stacks share.
    functions: Vec<NameId>,
    value: u64,
}

/// For a profile of one event: the functions of each site, innermost first, and its value. The heaviest comes first.
pub fn of(profile: &Profile) -> Vec<(Vec<String>, u64)> {
    let names = Names::of(profile);
    let own_frames = own_frames(profile, &names);
    let is_wrapper: Vec<bool> =
        (0..names.len()).map(|id| WRAPPER.is_match(names.name(id as NameId))).collect();
    let functions_of = |sample: Sample| {
        let own = sample.stack.iter().flat_map(|&location| &own_frames[location as usize]);
        let own: Vec<NameId> = own.copied().take(LONGEST).collect();
        if own.is_empty() { names.frames(sample.stack).take(1).collect() } else { own }
    };

    let mut sites = HashMap::<Vec<NameId>, Site>::default();
    for sample in profile.samples.iter().filter(|sample| sample.value() != 0) {
        let mut functions = functions_of(sample);
        let length = 1 + functions.iter().take_while(|&&name| is_wrapper[name as usize]).count();
        functions.truncate(length.max(USUAL));
        let key = functions.iter().copied().take(length).collect();
        let site = sites.entry(key).or_insert_with(|| Site { functions: functions.clone(), value: 0 });
        let shared = site.functions.iter().zip(&functions).take_while(|(one, other)| one == other).count();
        site.functions.truncate(shared);
        site.value += sample.value();
    }
    let named = |site: Site| (site.functions.iter().map(|&id| names.name(id).into()).collect(), site.value);
    let mut sites: Vec<(Vec<String>, u64)> = sites.into_values().map(named).collect();
    sites.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    sites
}

/// The frames of each location that are outside the standard libraries.
fn own_frames(profile: &Profile, names: &Names) -> Vec<Vec<NameId>> {
    let objects = profile.mappings.iter().map(|it| STANDARD_OBJECT.is_match(&it.path.to_string_lossy()));
    let is_standard_object: Vec<bool> = objects.collect();
    let functions = profile.functions.iter().map(|function| {
        [CUT_STACK, GUESSED_CALLERS, "_start"].contains(&&*function.name)
            || STANDARD_NAME.is_match(&function.name)
            || STANDARD_SOURCE.is_match(&function.file)
    });
    let is_standard: Vec<bool> = functions.collect();
    let locations = profile.locations.iter().zip(0..).map(|(location, id)| {
        if location.mapping.is_some_and(|mapping| is_standard_object[mapping as usize]) {
            return Vec::new();
        }
        let is_own = |at: usize| location.lines.get(at).is_none_or(|it| !is_standard[it.function as usize]);
        names.frames(&[id]).enumerate().filter(|&(at, _)| is_own(at)).map(|(_, name)| name).collect()
    });
    locations.collect()
}

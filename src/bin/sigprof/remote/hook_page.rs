//! The pages at which an endpoint serves the heap and locks, under Go's names.

use crate::aggregate::hook_types::{ALLOC, CAUSED_DELAY, DELAY, INUSE, Pair};
use crate::options::split_events;
use crate::profile::Profile;
use anyhow::{Context, Result, ensure};

const PAGES: [(&Pair, &str); 4] =
    [(&INUSE, "heap"), (&ALLOC, "allocs"), (&DELAY, "block"), (&CAUSED_DELAY, "mutex")];

pub struct HookPage {
    pub name: &'static str,
    pair: &'static Pair,
    /// The sample type, as the user spelled it.
    asked: String,
}

impl HookPage {
    /// None if all are events to sample.
    pub fn for_events(events: &[String]) -> Result<Option<Self>> {
        let events: Vec<&str> = events.iter().flat_map(|events| split_events(events)).collect();
        let Some((asked, pair)) = events.iter().find_map(|&name| Some((name, Pair::named(name)?))) else {
            return Ok(None);
        };
        ensure!(events.len() == 1, "{asked} has a page of its own at the endpoint, so ask for it alone");
        let page = PAGES.into_iter().find(|&(other, _)| other == pair);
        let (_, name) = page.with_context(|| format!("an endpoint has no {asked}; ask for inuse_space"))?;
        Ok(Some(Self { name, pair, asked: asked.into() }))
    }

    pub fn is_level(&self) -> bool {
        *self.pair == INUSE
    }

    /// Makes the type that was asked for the default of the page's answer.
    pub fn show_asked_type(&self, profile: &mut Profile) -> Result<()> {
        let types = &mut profile.types;
        // Go gives the holders' time the names of the waiters'.
        if *self.pair == CAUSED_DELAY && types.list == DELAY.metrics() {
            types.list = CAUSED_DELAY.metrics().into();
        }
        types.default = types.find(&self.asked)?;
        Ok(())
    }
}

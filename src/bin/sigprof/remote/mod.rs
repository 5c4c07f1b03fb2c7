//! Takes profiles from a running program's HTTP endpoint: ours, or Go's.

mod hook_page;
mod http;
mod target;

use crate::formats;
use crate::options::split_events;
use crate::profile::token;
use crate::profile::{Metric, Profile, SampleTypes};
use anyhow::{Context, Result, bail, ensure};
use hook_page::HookPage;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::time::Duration;
use target::Target;

/// As in Go.
const DEFAULT_WINDOW: Duration = Duration::from_secs(30);
/// After the window, for the endpoint to name its samples and send them.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

/// What is left out is the URL's choice, or else the endpoint's.
#[derive(Default)]
pub struct Window {
    pub duration: Option<Duration>,
    pub events: Vec<String>,
    pub frequency: Option<String>,
    pub interval: Option<String>,
    /// Whether each window is shown as it comes. Live memory is then asked for whole, and not as its growth.
    pub is_live: bool,
}

pub struct Endpoint {
    target: Target,
    token: Option<String>,
    window: Window,
    hook_page: Option<HookPage>,
}

impl Endpoint {
    pub fn new(address: &str, token_file: Option<&Path>, window: Window) -> Result<Self> {
        let mut target = Target::parse(address)?;
        let hook_page = HookPage::for_events(&window.events)?;
        let mut seconds = window.duration.map(|duration| duration.as_secs_f64().to_string());
        if let Some(page) = &hook_page {
            let has_rate = window.frequency.is_some() || window.interval.is_some();
            ensure!(!has_rate, "the heap and locks have no rate to set; leave out -F and -i");
            target.turn_to(page.name);
            seconds.take_if(|_| window.is_live && page.is_level());
        }
        if window.frequency.is_some() || window.interval.is_some() {
            target.query.retain(|(key, _)| key != "freq" && key != "interval");
        }
        let events = (!window.events.is_empty() && hook_page.is_none()).then(|| window.events.join("+"));
        let chosen = [
            ("seconds", &seconds),
            ("event", &events),
            ("freq", &window.frequency),
            ("interval", &window.interval),
        ];
        for (key, value) in chosen.into_iter().filter_map(|(key, value)| Some((key, value.clone()?))) {
            target.query.retain(|(other, _)| other != key);
            target.query.push((key.into(), value));
        }
        Ok(Self { target, token: read_token(token_file)?, window, hook_page })
    }

    pub fn name(&self) -> &str {
        &self.target.name
    }

    pub fn duration(&self) -> Duration {
        let seconds = self.target.query.iter().find(|(key, _)| key == "seconds");
        let seconds = seconds.and_then(|(_, value)| value.parse::<f32>().ok());
        let in_url = seconds.and_then(|seconds| Duration::try_from_secs_f32(seconds.min(1e9)).ok());
        self.window.duration.or(in_url).unwrap_or(DEFAULT_WINDOW)
    }

    /// Waits for the next window. Returns the warnings too.
    pub fn profile(&self) -> Result<(Profile, Vec<String>)> {
        let body = http::get(&self.target, self.token.as_deref(), self.duration() + TIME_TO_ANSWER)?;
        let (mut profile, mut warnings) = formats::parse(&body[..]).context("cannot read its answer")?;
        if let Some(page) = &self.hook_page {
            page.show_asked_type(&mut profile).context("cannot read its answer")?;
            return Ok((profile, warnings));
        }
        // It must not pass for the window of an idle program.
        if let Some(damage) = warnings.first().filter(|_| profile.is_empty()) {
            bail!("its answer has no samples: {damage}");
        }
        warnings.extend(self.mismatches(&profile));
        Ok((profile, warnings))
    }

    /// Go's endpoint ignores what it does not know, and ours keeps the rate of a profile that is running.
    fn mismatches(&self, profile: &Profile) -> impl Iterator<Item = String> {
        let has_only_cpu = *profile.metric() == Metric::cpu() && profile.types.events().len() == 1;
        let asked = self.window.events.iter().flat_map(|events| split_events(events));
        let others: Vec<&str> = asked.filter(|event| !event.to_ascii_lowercase().contains("cpu")).collect();
        let event = (has_only_cpu && !others.is_empty()).then(|| others.join(" or "));
        let SampleTypes { period, period_type, .. } = &profile.types;
        let actual_hz =
            (*period != 0 && period_type.unit == Metric::cpu().unit).then(|| 1e9 / *period as f64);
        let asked_hz = self.window.frequency.as_ref().and_then(|text| text.trim().parse::<f64>().ok());
        let rates = actual_hz.zip(asked_hz).filter(|(actual, asked)| (actual / asked - 1.0).abs() > 0.1);
        let length = Duration::from_nanos(profile.duration_ns);
        let is_long = length > self.duration() + DEFAULT_WINDOW / 2;
        [
            event.map(|event| format!("the endpoint sampled cpu, not {event}")),
            rates.map(|(actual, asked)| format!("the endpoint sampled at {actual:.0} Hz, not {asked}")),
            is_long.then(|| {
                format!("the endpoint sampled for {} s; Go takes only whole seconds", length.as_secs())
            }),
        ]
        .into_iter()
        .flatten()
    }
}

fn read_token(file: Option<&Path>) -> Result<Option<String>> {
    let (source, bytes) = match (file, std::env::var_os("SIGPROF_TOKEN").filter(|value| !value.is_empty())) {
        (Some(path), _) => {
            let mut bytes = Vec::new();
            File::open(path)
                .and_then(|file| file.take(token::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read the token file {}", path.display()))?;
            (path.display().to_string(), bytes)
        }
        (None, Some(value)) => ("SIGPROF_TOKEN".into(), value.into_vec()),
        (None, None) => return Ok(None),
    };
    let token = token::parse(&bytes, &source).map_err(anyhow::Error::msg)?;
    Ok(Some(token.into()))
}

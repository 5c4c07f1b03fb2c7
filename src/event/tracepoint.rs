//! The kernel's tracepoints, by the ids that tracefs gives them.

use super::counters::Countable;
use super::names::{did_you_mean, nearest};
use super::table::Site;
use crate::base::os::perf::attributes::TYPE_TRACEPOINT;
use crate::error::{Error, Quoted};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MOUNTS: [&str; 2] = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"];

pub fn by_id(id: &str) -> Result<Countable, Error> {
    let refuse = |_| {
        Error::invalid(format!(
            "{} is not a tracepoint's id; give a number, or CATEGORY:NAME",
            Quoted(id.as_bytes())
        ))
    };
    Ok(Countable::new(TYPE_TRACEPOINT, id.trim().parse().map_err(refuse)?, Site::Kernel))
}

pub fn by_name(category: &str, event: &str) -> Result<Countable, Error> {
    let (category, event) = (category.trim(), event.trim());
    let name = format!("{category}:{event}");
    let shown = Quoted(name.as_bytes());
    if !category
        .chars()
        .chain(event.chars())
        .all(|character| character.is_ascii_alphanumeric() || "_-".contains(character))
    {
        return Err(Error::invalid(format!(
            "{shown} cannot be a tracepoint; give one such as sched:sched_switch"
        )));
    }
    let unreadable =
        |errno: i32, why: &str| Error::new(errno, format!("cannot look up the tracepoint {shown}: {why}"));
    let denied =
        || unreadable(libc::EACCES, "you may not read tracefs; run as root, or give its id as trace:ID");
    let folders = MOUNTS.map(|mount| Path::new(mount).join("events"));
    let Some(events) = folders.iter().find(|folder| folder.is_dir()) else {
        let is_denied =
            fs::metadata(&folders[0]).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        return Err(if is_denied {
            denied()
        } else {
            unreadable(
                libc::ENODEV,
                "tracefs is not mounted; run sudo mount -t tracefs none /sys/kernel/tracing",
            )
        });
    };
    match fs::read_to_string(events.join(category).join(event).join("id")) {
        Ok(id) => Ok(Countable { is_every_system_call: category == "raw_syscalls", ..by_id(&id)? }),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(denied()),
        Err(_) => {
            let all = all_in(events);
            let closest = all.iter().min_by_key(|other| strsim::levenshtein(other, &name));
            let suggestion = did_you_mean(nearest(&name, closest.map(String::as_str)));
            Err(Error::invalid(format!(
                "there is no tracepoint {shown};{suggestion} {} has them all",
                events.display()
            )))
        }
    }
}

fn all_in(events: &Path) -> Vec<String> {
    let folders = |parent: &Path| -> Vec<PathBuf> {
        fs::read_dir(parent)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
            .collect()
    };
    let all = folders(events).into_iter().flat_map(|category| folders(&category));
    all.filter_map(|path| Some(path.strip_prefix(events).ok()?.to_str()?.replace('/', ":"))).collect()
}

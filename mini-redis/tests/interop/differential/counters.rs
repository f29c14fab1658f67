//! The counters of INFO that the same commands must bring to the same values.

use std::collections::BTreeMap;

pub const COUNTING_SECTIONS: &str = "stats commandstats errorstats";

/// Their names begin like these.
const COMPARED: &[&str] = &[
    "cmdstat_",
    "errorstat_",
    "total_error_replies",
    "acl_access_denied_auth",
    "acl_access_denied_cmd",
    "acl_access_denied_key",
    "acl_access_denied_channel",
    "pubsub",
    "blocked_clients",
    "clients_in_timeout_table",
    "total_blocking_keys",
    "watching_clients",
    "total_watched_keys",
    "tracking_clients",
    "tracking_total_keys",
    "tracking_total_prefixes",
];

/// Values by name.
pub type Facts = BTreeMap<String, String>;

/// Takes them from INFO's text, without the times.
pub fn counters(info: &str) -> Facts {
    let fields = info.lines().filter_map(|line| line.split_once(':'));
    fields
        .filter(|(name, _)| COMPARED.iter().any(|start| name.starts_with(start)))
        .map(|(name, value)| {
            let is_count = |part: &&str| !part.starts_with("usec") && !part.starts_with("slowlog");
            let counts: Vec<_> = value.split(',').filter(is_count).collect();
            (name.to_owned(), counts.join(","))
        })
        .collect()
}

/// The name of the first that differs, and a report of all that do.
pub fn difference(ours: &Facts, theirs: &Facts) -> Option<(String, String)> {
    let only_theirs = theirs.keys().filter(|name| !ours.contains_key(*name));
    let names = ours.keys().chain(only_theirs);
    let names: Vec<_> = names
        .filter(|name| ours.get(*name) != theirs.get(*name))
        .collect();
    let reports = names.iter().map(|name| {
        let [ours, theirs] = [ours, theirs].map(|facts| facts.get(*name).map_or("", |it| it));
        format!("{name}\n   here: {ours}\n  Redis: {theirs}")
    });
    let report = reports.collect::<Vec<_>>().join("\n");
    Some((names.first()?.to_string(), report))
}

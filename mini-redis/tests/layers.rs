//! The code keeps to the tables of layers and of features in docs/mini-redis/architecture.md, and
//! the pipeline stays short enough to be read as docs/mini-redis/request.md says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// Each row's first name, and the names in its last cell.
fn table(heading: &str) -> Vec<(&'static str, Vec<&'static str>)> {
    let page = include_str!("../../docs/mini-redis/architecture.md");
    let (_, table) = page.split_once(heading).unwrap();
    let names = |cell: &'static str| Vec::from_iter(cell.split('`').skip(1).step_by(2));
    let rows = table.lines().skip(2).take_while(|row| !row.is_empty());
    rows.map(|row| (names(row)[0], names(row.rsplit('|').nth(1).unwrap())))
        .collect()
}

/// Each file's module path, and its code without the lines of comment.
fn modules() -> Vec<(Vec<String>, String)> {
    let read = |path: &Path| {
        let name = path.strip_prefix(SOURCE).unwrap().with_extension("");
        let parts = name.iter().map(|part| part.to_str().unwrap().to_owned());
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().filter(|line| !line.trim().starts_with("//"));
        (
            parts.filter(|part| part != "mod").collect::<Vec<_>>(),
            Vec::from_iter(code).join("\n"),
        )
    };
    let pattern = format!("{}/**/*.rs", glob::Pattern::escape(SOURCE));
    (glob::glob(&pattern).unwrap())
        .map(|path| read(&path.unwrap()))
        .filter(|(path, _)| path[0] != "lib" && path[0] != "main")
        .collect()
}

/// Whether a path in `code` starts with `start`.
fn mentions(code: &str, start: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    (code.match_indices(start)).any(|(at, _)| {
        !code[..at].ends_with(is_in_word) && !code[at + start.len()..].starts_with(is_in_word)
    })
}

/// Whether `code` names a feature's module, or its field of `Server`.
fn uses_feature(code: &str, feature: &str) -> bool {
    let code: String = code
        .split('\n')
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
        .replace(" .", ".");
    let is_path =
        |(at, _): (usize, &str)| !code[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    code.match_indices(&format!("{feature}::")).any(is_path)
        || mentions(&code, &format!("features::{feature}"))
        || mentions(&code, &format!("server.{feature}"))
}

#[test]
fn imports_point_down() {
    let (layers, modules) = (table("| layer |"), modules());
    for (layer, _) in &layers {
        let exists = modules.iter().any(|(path, _)| path[0] == *layer);
        assert!(exists, "there is no module {layer}");
    }
    for (path, code) in &modules {
        let name = path.join("::");
        let rank = layers.iter().position(|(layer, _)| *layer == path[0]);
        let rank = rank.unwrap_or_else(|| panic!("architecture.md has no layer for {name}"));
        assert!(!code.contains("crate::{"), "{name} needs a `use` a layer");
        let allowed = &layers[rank].1;
        for root in ["crate::".into(), "super::".repeat(path.len())] {
            for (higher, _) in layers[..rank]
                .iter()
                .filter(|(it, _)| !allowed.contains(it))
            {
                let points_up = mentions(code, &format!("{root}{higher}"));
                assert!(!points_up, "{name} uses {higher}, which is above it");
            }
        }
    }
}

#[test]
fn each_feature_uses_just_those_that_its_row_lists() {
    let (features, modules) = (table("| feature |"), modules());
    let files = || {
        modules
            .iter()
            .filter(|(path, _)| path[0] == "features" && path.len() > 1)
    };
    let listed = BTreeSet::from_iter(features.iter().map(|(name, _)| *name));
    assert_eq!(
        BTreeSet::from_iter(files().map(|(path, _)| &*path[1])),
        listed
    );
    for (feature, allowed) in &features {
        let own = Vec::from_iter(files().filter(|(path, _)| path[1] == *feature));
        let others = listed
            .iter()
            .copied()
            .chain(["pipeline"])
            .filter(|it| it != feature);
        let used = others.filter(|other| own.iter().any(|(_, code)| uses_feature(code, other)));
        let allowed = BTreeSet::from_iter(allowed.iter().copied());
        assert_eq!(BTreeSet::from_iter(used), allowed, "what {feature} uses");
    }
}

#[test]
fn the_stages_reach_features_only_through_hooks() {
    let features = table("| feature |");
    for (path, code) in modules() {
        let allowed: &[&str] = match &*path[0] {
            "pipeline" | "commands" => &[],
            "client" => &["acl", "io_threads"],
            _ => continue,
        };
        for (feature, _) in features.iter().filter(|(it, _)| !allowed.contains(it)) {
            assert!(
                !uses_feature(&code, feature),
                "{} uses {feature}",
                path.join("::")
            );
        }
    }
}

#[test]
fn a_feature_keeps_its_fields_private() {
    let modules = modules();
    let (_, server) = modules
        .iter()
        .find(|(path, _)| path == &["server"])
        .unwrap();
    let mut checked = 0;
    for (feature, _) in table("| feature |") {
        let Some((_, rest)) = server.split_once(&format!("pub {feature}: ")) else {
            continue;
        };
        let header = format!("pub struct {} {{", rest.split_once(',').unwrap().0);
        let mut own = modules
            .iter()
            .filter(|(path, _)| path.get(1).is_some_and(|it| it == feature));
        let (_, body) = own.find_map(|(_, code)| code.split_once(&header)).unwrap();
        let (fields, _) = body.split_once("\n}").unwrap();
        assert!(!mentions(fields, "pub"), "{feature} has a public field");
        checked += 1;
    }
    assert!(checked > 10);
}

#[test]
fn one_request_is_a_short_read() {
    let stages = fs::read_dir(format!("{SOURCE}/pipeline")).unwrap();
    let stages = Vec::from_iter(stages.map(|entry| entry.unwrap().path()));
    let length = |path| fs::read_to_string(path).unwrap().lines().count();
    assert!(stages.iter().map(length).sum::<usize>() <= 1200);

    let page = include_str!("../../docs/mini-redis/request.md");
    let links = page.split("mini-redis/src/").skip(1);
    let linked = BTreeSet::from_iter(
        links.map(|rest| Path::new(SOURCE).join(rest.split_once(')').unwrap().0)),
    );
    assert!(linked.iter().all(|path| path.is_file()));
    assert!(stages.iter().all(|stage| linked.contains(stage)));
    assert!(linked.len() <= stages.len() + 5);

    for rest in include_str!("../src/hooks.rs").split("\npub fn ").skip(1) {
        let (hook, _) = rest.split_once('(').unwrap();
        assert!(
            page.contains(&format!("`{hook}`")),
            "request.md lacks {hook}"
        );
    }
}

#[test]
fn the_data_and_its_formats_know_no_sockets() {
    for (path, code) in modules() {
        let forbidden: &[&str] = match &*path[0] {
            "store" | "resp" | "lua" => &["ae", "std::net", "std::fs"],
            "formats" | "journal" => &["ae", "std::net"],
            _ => &[],
        };
        for start in forbidden {
            let is_used = mentions(&code, &format!("use {start}"));
            assert!(!is_used, "{} uses {start}", path.join("::"));
        }
    }
}

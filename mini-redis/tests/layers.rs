//! Imports point down the table of layers in docs/mini-redis/architecture.md.

use std::fs;
use std::path::Path;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// From the top down. Each row starts with a link whose text is the module's name.
fn layers() -> Vec<&'static str> {
    let page = include_str!("../../docs/mini-redis/architecture.md");
    let (_, table) = page.split_once("| layer |").unwrap();
    let rows = table.lines().skip(2).take_while(|row| !row.is_empty());
    rows.map(|row| row.split('`').nth(1).unwrap()).collect()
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

#[test]
fn imports_point_down() {
    let (layers, modules) = (layers(), modules());
    for layer in &layers {
        let exists = modules.iter().any(|(path, _)| path[0] == *layer);
        assert!(exists, "there is no module {layer}");
    }
    for (path, code) in &modules {
        let name = path.join("::");
        let rank = layers.iter().position(|layer| *layer == path[0]);
        let rank = rank
            .unwrap_or_else(|| panic!("docs/mini-redis/architecture.md has no layer for {name}"));
        assert!(!code.contains("crate::{"), "{name} needs a `use` a layer");
        for root in ["crate::".into(), "super::".repeat(path.len())] {
            for higher in &layers[..rank] {
                let points_up = mentions(code, &format!("{root}{higher}"));
                assert!(!points_up, "{name} uses {higher}, which is above it");
            }
        }
    }
}

#[test]
fn the_data_and_its_formats_know_no_sockets() {
    for (path, code) in modules() {
        let forbidden: &[&str] = match &*path[0] {
            "store" | "resp" | "lua" => &["ae", "std::net", "std::fs"],
            "persist" => &["ae", "std::net"],
            _ => &[],
        };
        for start in forbidden {
            let is_used = mentions(&code, &format!("use {start}"));
            assert!(!is_used, "{} uses {start}", path.join("::"));
        }
    }
}

//! Imports point one way, in the order that `docs/architecture.md` gives.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(&path)
        .map_or(vec![path], |entries| entries.flat_map(|entry| files_in(entry.unwrap().path())).collect())
}

/// The first name of each path from `crate::`, also of those in braces.
fn imports(source: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let (mut depth, mut is_first) = (0, true);
        for piece in rest.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            let (name, sign) = piece.split_at(piece.floor_char_boundary(piece.len() - 1));
            if !name.is_empty() && std::mem::take(&mut is_first) {
                names.push(name);
            }
            depth += i32::from(sign == "{") - i32::from(sign == "}");
            is_first |= sign == "," && depth == 1;
            if depth == 0 {
                break;
            }
        }
    }
    names
}

#[test]
fn imports_are_found_in_all_their_forms() {
    assert_eq!(imports("use crate::a::{b, c}; use crate::{d::{e, f},\n g}; crate::h::i(j, k)"), ["a", "d", "g", "h"]);
}

#[test]
fn a_module_imports_only_from_the_layers_below_its_own() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let drawing = page.split("```layers\n").nth(1).unwrap().split("```").next().unwrap();
    let layers: HashMap<_, _> = drawing
        .lines()
        .zip(0..)
        .flat_map(|(line, layer)| line.split_whitespace().map(move |name| (name, layer)))
        .collect();

    let mut wrong = Vec::new();
    for path in files_in(root.join("src")).iter().filter(|path| path.extension().is_some_and(|kind| kind == "rs")) {
        let file = path.strip_prefix(root.join("src")).unwrap();
        let module = file.iter().next().unwrap().to_str().unwrap().trim_suffix(".rs");
        let source = fs::read_to_string(path).unwrap();
        for other in imports(&source).into_iter().filter(|other| *other != module) {
            if layers.get(module).zip(layers.get(other)).is_none_or(|(own, other)| own >= other) {
                wrong.push(format!("{} imports {other}", file.display()));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

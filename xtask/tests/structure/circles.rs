//! No two modules under one parent may import each other, directly or through their siblings.
//!
//! A module counts together with the modules inside it. A module and its own children do one job, so they may use
//! each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::modules::Crate;
use crate::workspace_root;

/// Each import that is part of a circle, as `user -> used`.
fn imports_in_circles(root: &Path) -> Vec<String> {
    // Between two siblings, with the imports that make each edge.
    let mut edges = BTreeMap::<(String, String), Vec<String>>::new();
    for (user, used) in Crate::read(root).uses() {
        if let Some(fork) = user.iter().zip(&used).position(|(left, right)| left != right) {
            let siblings = (user[..=fork].join("::"), used[..=fork].join("::"));
            edges.entry(siblings).or_default().push(format!("{} -> {}", user.join("::"), used.join("::")));
        }
    }
    let reaches = |start: &String, goal: &String| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
        while let Some(module) = next.pop() {
            next.extend(edges.keys().filter(|(from, to)| from == module && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    edges.iter().filter(|((from, to), _)| reaches(to, from)).flat_map(|(_, imports)| imports.clone()).collect()
}

#[test]
fn no_modules_of_the_host_import_each_other_in_a_circle() {
    let mut found = Vec::new();
    for folder in fs::read_dir(workspace_root().join("host")).unwrap().map(|entry| entry.unwrap().path()) {
        let roots = ["src/lib.rs", "src/main.rs"].map(|root| folder.join(root));
        assert!(roots.iter().any(|root| root.exists()), "{} has no crate root", folder.display());
        for root in roots.iter().filter(|root| root.exists()) {
            let name = folder.file_name().unwrap().display();
            found.extend(imports_in_circles(root).iter().map(|import| format!("host/{name}: {import}")));
        }
    }
    assert!(found.is_empty(), "these imports form circles; move what is shared below them:\n{}", found.join("\n"));
}

fn circles_in(source: &str) -> Vec<String> {
    let root = tempfile::NamedTempFile::new().unwrap();
    fs::write(&root, source).unwrap();
    imports_in_circles(root.path())
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    for body in [
        "use crate::a::A;",
        "use super::{a::{self as first}};",
        "use crate::Renamed;",
        "use crate::a::*;",
        "fn f() { json!({\"key\": crate::a::A}); }",
        "#[cfg(test)] use std::fs; mod inner { fn f(_: super::super::A) {} }",
    ] {
        let source = format!(
            "pub use a::*; pub use a::A as Renamed;
             mod a {{ use crate::b::B; pub struct A; }}
             mod b {{ pub struct B(crate::c::C); }}
             mod c {{ pub struct C; {body} }}
             mod bystander {{ use crate::a::A; }}"
        );
        let found = circles_in(&source);
        assert!(found.len() == 3 && found[..2] == ["a -> b", "b -> c"], "{body}: {found:?}");
    }
}

#[test]
fn parents_tests_and_comments_make_no_circle() {
    let source = "
        pub struct Error(a::A);
        mod a { use crate::{Error, b::B}; pub struct A; }
        mod b {
            /// Used by [`crate::a::A`].
            pub struct B;
            #[cfg(test)] mod tests { use crate::a::A; }
        }";
    assert_eq!(circles_in(source), [""; 0]);
}

//! Reads a crate's source into its modules and the paths that each one names.
//!
//! It reads tokens, so it sees paths inside macro calls too. It leaves out `#[cfg(test)]` modules. It does not know
//! types, so it cannot see that a method call reaches an `impl` in another module.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a path. A module's own path starts below the crate root, which is the empty path.
pub type Segments = Vec<String>;

const DEFINING_KEYWORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];

#[derive(Default)]
struct Module {
    /// Every path in its code and its imports, as written.
    paths: Vec<Segments>,
    /// The names that it imports or re-exports, with their paths as written.
    imports: BTreeMap<String, Segments>,
    /// The modules that it imports everything from.
    globs: Vec<Segments>,
    defined: BTreeSet<String>,
}

pub struct Crate(BTreeMap<Segments, Module>);

impl Crate {
    /// `root` is the crate's `lib.rs` or `main.rs`.
    pub fn read(root: &Path) -> Self {
        let mut this = Self(BTreeMap::new());
        this.scan(root.parent().unwrap(), &[], tokenize(root));
        this
    }

    /// Each pair of a module and another that defines something which the first one names.
    pub fn uses(&self) -> BTreeSet<(Segments, Segments)> {
        let all = self.0.iter().flat_map(|(user, module)| {
            module.paths.iter().filter_map(move |path| Some((user.clone(), self.resolve(user, path, 0)?)))
        });
        all.filter(|(user, used)| user != used).collect()
    }

    /// The module that defines what `path` names, following re-exports. Returns `None` if that is outside the crate.
    fn resolve(&self, from: &[String], path: &[String], depth: usize) -> Option<Segments> {
        // An import such as `use serde_json::json;` beside `use json::x;` would otherwise be followed for ever.
        const MAX_DEPTH: usize = 16;
        let Some((first, rest)) = path.split_first() else { return Some(from.into()) };
        let module = self.0.get(from).filter(|_| depth < MAX_DEPTH)?;
        let child = [from, std::slice::from_ref(first)].concat();
        let through = |prefix: &[String], rest: &[String]| self.resolve(from, &[prefix, rest].concat(), depth + 1);
        match first.as_str() {
            "crate" => self.resolve(&[], rest, depth),
            "super" => self.resolve(from.split_last()?.1, rest, depth),
            "self" => self.resolve(from, rest, depth),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, depth),
            name if module.imports.contains_key(name) => through(&module.imports[name], rest),
            name if module.defined.contains(name) => Some(from.into()),
            _ => module.globs.iter().filter(|glob| glob[0] != *first).find_map(|glob| through(glob, path)),
        }
    }

    fn scan(&mut self, source_dir: &Path, name: &[String], stream: TokenStream) {
        self.0.entry(name.into()).or_default();
        let tokens: Vec<_> = stream.into_iter().collect();
        let (mut rest, mut is_for_tests) = (&tokens[..], false);
        while let [token, after @ ..] = rest {
            let module = self.0.get_mut(name).unwrap();
            rest = match (token, after) {
                (TokenTree::Ident(word), [TokenTree::Ident(child), body, after @ ..]) if word == "mod" => {
                    if !std::mem::take(&mut is_for_tests) {
                        let child = [name, &[child.to_string()]].concat();
                        let stream = match body {
                            TokenTree::Group(inline) => inline.stream(),
                            _ => tokenize_module(source_dir, &child),
                        };
                        self.scan(source_dir, &child, stream);
                    }
                    after
                }
                (TokenTree::Ident(word), [TokenTree::Ident(_) | TokenTree::Group(_), ..]) if word == "use" => {
                    let end = after.iter().position(|token| is_punct(token, ';')).unwrap_or(after.len());
                    module.import(&[], &after[..end]);
                    &after[end..]
                }
                (TokenTree::Ident(word), [TokenTree::Ident(item), ..])
                    if DEFINING_KEYWORDS.iter().any(|it| word == it) =>
                {
                    module.defined.insert(item.to_string());
                    after
                }
                (TokenTree::Ident(_), [colon, _, ..]) if is_punct(colon, ':') => {
                    let (path, after) = split_path(rest);
                    module.paths.extend((path.len() > 1).then_some(path));
                    after
                }
                (TokenTree::Group(group), _) if group.delimiter() == Delimiter::Bracket && is_cfg_test(group) => {
                    is_for_tests = true;
                    after
                }
                (TokenTree::Group(group), _) => {
                    is_for_tests &= group.delimiter() != Delimiter::Brace;
                    self.scan(source_dir, name, group.stream());
                    after
                }
                _ => {
                    is_for_tests &= !is_punct(token, ';');
                    after
                }
            };
        }
    }
}

impl Module {
    /// Takes in the tree of a `use` declaration, such as `a::{self, b as c, d::*}`.
    fn import(&mut self, prefix: &[String], tree: &[TokenTree]) {
        let (own, after) = split_path(tree);
        let mut path = [prefix, &own].concat();
        path.pop_if(|last| last == "self");
        match after.last() {
            Some(TokenTree::Group(branches)) => {
                let branches: Vec<_> = branches.stream().into_iter().collect();
                let branches = branches.split(|token| is_punct(token, ',')).filter(|branch| !branch.is_empty());
                return branches.for_each(|branch| self.import(&path, branch));
            }
            Some(TokenTree::Ident(alias)) => drop(self.imports.insert(alias.to_string(), path.clone())),
            Some(_) => self.globs.push(path.clone()),
            None => self.imports.extend(path.last().map(|name| (name.clone(), path.clone()))),
        }
        self.paths.push(path);
    }
}

/// Splits off a leading `a::b::c`.
fn split_path(mut tokens: &[TokenTree]) -> (Segments, &[TokenTree]) {
    let mut path = Vec::new();
    while let [TokenTree::Ident(segment), after @ ..] = tokens {
        path.push(segment.to_string());
        match after {
            [first, second, after @ ..] if is_punct(first, ':') && is_punct(second, ':') => tokens = after,
            _ => return (path, after),
        }
    }
    (path, tokens)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn is_cfg_test(attribute: &proc_macro2::Group) -> bool {
    attribute.stream().to_string().replace(' ', "") == "cfg(test)"
}

fn tokenize_module(source_dir: &Path, module: &[String]) -> TokenStream {
    let folder = source_dir.join(module.join("/"));
    tokenize(&Some(folder.with_extension("rs")).filter(|file| file.exists()).unwrap_or(folder.join("mod.rs")))
}

fn tokenize(file: &Path) -> TokenStream {
    std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display())).parse().unwrap()
}

//! The layout that `docs/design.md` describes: which parts there are, and which may use which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::Visit;

use crate::support::root;

/// Each part may use only those before it.
const PARTS: [&str; 9] = [
    "base",
    "topology",
    "kubeadm",
    "kind",
    "cluster_api",
    "check",
    "compile",
    "cluster",
    "api",
];

/// A path from the crate's root, such as `["base", "yaml"]`.
type ItemPath = Vec<String>;

/// One file of the library, without its tests.
#[derive(Default)]
struct Module {
    path: ItemPath,
    /// Each name that a `use` brings in, with its path as written.
    imports: BTreeMap<String, ItemPath>,
    /// The paths that its code uses. A re-export is not a use.
    uses: Vec<ItemPath>,
}

fn is_test(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        other => other.path().is_ident("test"),
    })
}

impl Module {
    fn import(&mut self, tree: &syn::UseTree, mut path: ItemPath, is_reexport: bool) {
        let (ident, name) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(&step.tree, path, is_reexport);
            }
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.import(item, path.clone(), is_reexport);
                }
                return;
            }
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
            syn::UseTree::Glob(_) => panic!("{:?} has a glob import", self.path),
        };
        if ident != "self" {
            path.push(ident.to_string());
        }
        let name = name.unwrap_or(path.last().unwrap().clone());
        self.imports.insert(name, path.clone());
        if !is_reexport {
            self.uses.push(path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Mod(inner) if is_test(&inner.attrs) => {}
            syn::Item::Fn(function) if is_test(&function.attrs) => {}
            syn::Item::Use(import) => {
                let is_reexport = !matches!(import.vis, syn::Visibility::Inherited);
                self.import(&import.tree, Vec::new(), is_reexport);
            }
            other => syn::visit::visit_item(self, other),
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        let names: ItemPath = path
            .segments
            .iter()
            .map(|each| each.ident.to_string())
            .collect();
        if names.len() > 1
            || names[0].starts_with(char::is_uppercase)
            || self.imports.contains_key(&names[0])
        {
            self.uses.push(names);
        }
        syn::visit::visit_path(self, path);
    }
}

struct Library(BTreeMap<ItemPath, Module>);

impl Library {
    fn read() -> Self {
        let mut library = Self(BTreeMap::new());
        for part in PARTS {
            library.read_folder(&root().join("src").join(part), &[part.into()]);
        }
        library
    }

    fn read_folder(&mut self, folder: &Path, parent: &[String]) {
        for entry in std::fs::read_dir(folder).unwrap() {
            let file = entry.unwrap().path();
            let stem = file.file_stem().unwrap().to_str().unwrap();
            let mut path = parent.to_vec();
            if stem != "mod" {
                path.push(stem.into());
            }
            if file.is_dir() {
                self.read_folder(&file, &path);
            } else if file.extension().is_some_and(|found| found == "rs") && stem != "tests" {
                let mut module = Module {
                    path: path.clone(),
                    ..Module::default()
                };
                module.visit_file(
                    &syn::parse_file(&std::fs::read_to_string(&file).unwrap()).unwrap(),
                );
                self.0.insert(path, module);
            }
        }
    }

    /// The module that defines the item at a path, following re-exports. `None` for a module or another crate's item.
    fn definer(&self, from: &[String], path: &[String]) -> Option<ItemPath> {
        let mut current = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [&current[..], std::slice::from_ref(name)].concat();
            let import = self
                .0
                .get(&current)
                .and_then(|module| module.imports.get(name));
            let is_last = index + 1 == path.len();
            match name.as_str() {
                "crate" => current.clear(),
                "self" => {}
                "super" => current.truncate(current.len() - 1),
                _ if self.0.contains_key(&child) && !(is_last && import.is_some()) => {
                    current = child;
                }
                _ => {
                    return match import.filter(|import| import.len() > 1) {
                        Some(import)
                            if import[0] == *name && index == 0 && !self.0.contains_key(&child) =>
                        {
                            None
                        }
                        Some(import) => {
                            self.definer(&current, &[import, &path[index + 1..]].concat())
                        }
                        None => (index > 0).then_some(current),
                    };
                }
            }
        }
        None
    }

    /// For each module, the others whose items it uses.
    fn dependencies(&self) -> BTreeMap<&ItemPath, BTreeSet<ItemPath>> {
        let mut all = BTreeMap::new();
        for (path, module) in &self.0 {
            let mut used: BTreeSet<_> = module
                .uses
                .iter()
                .filter_map(|item| self.definer(path, item))
                .collect();
            used.remove(path);
            all.insert(path, used);
        }
        assert!(
            all.values().flatten().count() > 1000,
            "few paths were resolved"
        );
        all
    }
}

#[test]
fn src_has_only_the_parts_and_the_binary() {
    let entries = std::fs::read_dir(root().join("src")).unwrap();
    let found: BTreeSet<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    let expected = PARTS
        .into_iter()
        .chain(["bin", "lib.rs"])
        .map(String::from)
        .collect();
    assert_eq!(found, expected);
}

#[test]
fn a_part_uses_only_those_before_it() {
    let position = |path: &ItemPath| {
        PARTS
            .iter()
            .position(|part| Some(*part) == path.first().map(String::as_str))
    };
    for (user, all_used) in Library::read().dependencies() {
        for used in all_used {
            assert!(
                position(&used).is_some() && position(&used) <= position(user),
                "{user:?} uses {used:?}"
            );
        }
    }
}

#[test]
fn no_files_use_each_other_in_a_cycle() {
    let library = Library::read();
    let dependencies = library.dependencies();
    let reaches = |from: &ItemPath, goal: &ItemPath| {
        let (mut seen, mut queue) = (BTreeSet::new(), vec![from]);
        while let Some(path) = queue.pop() {
            if seen.insert(path) {
                queue.extend(dependencies.get(path).into_iter().flatten());
            }
        }
        seen.contains(goal)
    };
    let mut in_cycles = Vec::new();
    for (user, all_used) in &dependencies {
        for used in all_used.iter().filter(|used| reaches(used, user)) {
            in_cycles.push(format!("{} uses {}", user.join("::"), used.join("::")));
        }
    }
    assert!(in_cycles.is_empty(), "{}", in_cycles.join("\n"));
}

#[test]
fn the_core_names_nothing_of_the_standard_library_that_reaches_the_machine() {
    for (path, module) in Library::read().0 {
        let is_core = path[0] != "cluster" && path[0] != "api";
        for used in module
            .uses
            .iter()
            .filter(|used| used.len() > 1 && used[0] == "std")
        {
            let reaches_out = ["fs", "env", "process", "thread"].contains(&used[1].as_str());
            assert!(!(is_core && reaches_out), "{path:?} uses {used:?}");
        }
    }
}

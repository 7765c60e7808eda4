//! pnpm can copy a package of the workspace into `node_modules`, in place of a link to it. A test would then load that
//! copy, and never the code that is judged.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Modules {
    /// By each package's folder, the places of its copies. All start from the workspace's root.
    injected_deps: BTreeMap<PathBuf, Vec<PathBuf>>,
}

/// For the `original` of a `node_modules` folder and its `copy` in a snapshot: each such place in the first, with the
/// snapshot's package to which it must lead.
pub fn packages(original: &Path, copy: &Path) -> BTreeMap<PathBuf, PathBuf> {
    // The file is long, and seldom lists any.
    let text = std::fs::read_to_string(original.join(".modules.yaml")).ok().filter(|text| text.contains("file+"));
    let Some(modules) = text.and_then(|text| serde_norway::from_str::<Modules>(&text).ok()) else {
        return BTreeMap::new();
    };
    let is_inside = |package: &PathBuf| package.components().all(|part| matches!(part, Component::Normal(_)));
    let injected = modules.injected_deps.into_iter().filter(|(package, _)| is_inside(package));
    let pairs = injected.flat_map(|(package, places)| {
        places.into_iter().map(move |place| (original.with_file_name(place), copy.with_file_name(&package)))
    });
    pairs.collect()
}

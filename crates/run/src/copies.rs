//! The copies of ignored files and folders in one snapshot, and what is known of them between runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tg_base::files::Real;
use tg_base::{Context, Result, files};

use crate::mirror::{Mirror, Mirrored};
use crate::outside::Outside;

/// Each copy, and its original.
pub type Copies = BTreeMap<PathBuf, PathBuf>;

/// An ignored file or folder that a checkout must have.
pub struct Wanted {
    /// The checkout, which may be a submodule's.
    pub checkout: PathBuf,
    pub copy: PathBuf,
    pub work_tree: PathBuf,
    pub original: PathBuf,
}

/// What the last sync left.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// Those that were wanted, and what their links lead to.
    pub copies: Copies,
    pub mirrored: Mirrored,
}

impl Record {
    /// Brings the copies up to date. That must be done before a command starts: on an old copy it could pass for the
    /// wrong reason, or write where an old setting points. See [`Mirror::finished_at`].
    pub fn sync(&self, wanted: &[Wanted], outside: &Outside, finished_at: i128) -> Result<Self> {
        let (mut next, last) = (Self::default(), &self.mirrored);
        for Wanted { checkout, copy, work_tree, original } in wanted {
            let mut due = Some((copy.clone(), original.clone(), checkout.as_path()));
            while let Some((copy, original, top)) = due {
                make_room(&copy, top)?;
                let source = &original.real().cannot_at("resolve", &original)?;
                let replaced = &crate::injected::packages(source, &copy);
                let mirror =
                    Mirror { source, copy: &copy, work_tree, snapshot: checkout, outside, replaced, last, finished_at };
                next.mirrored.add(mirror.sync()?);
                next.copies.insert(copy, original);
                due = std::iter::from_fn(|| outside.next())
                    .map(|original| (outside.copy_of(&original), original, outside.dir()))
                    .find(|(copy, ..)| !next.copies.keys().any(|done| copy.starts_with(done)));
            }
        }
        Ok(next)
    }
}

/// No folder from `top` down to the copy may be a link, or a sync would change the user's files through it.
fn make_room(copy: &Path, top: &Path) -> Result<()> {
    let parents: Vec<&Path> = copy.ancestors().skip(1).take_while(|parent| parent.starts_with(top)).collect();
    for parent in parents.into_iter().rev() {
        if !files::stat(parent)?.is_some_and(|meta| meta.is_dir()) {
            files::remove(parent)?;
            files::create_dir(parent)?;
        }
    }
    Ok(())
}

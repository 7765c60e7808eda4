//! The settings by which a host turns hooks off, and where it keeps them.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tg_base::env;

pub struct Switch {
    /// As the user would write it.
    pub name: &'static str,
    /// The first that says anything decides.
    pub places: &'static [Place],
    /// Whether these settings turn off the hooks in that file. `None` if they say nothing.
    pub turns_off: fn(&Value, &Path) -> Option<bool>,
}

pub enum Place {
    Project(&'static str),
    /// A file in the project that is mostly about other things, so that an agent may edit it.
    Shared(&'static str),
    /// A path below the home folder. This variable may name another place for its first folder.
    User(&'static str, Option<&'static str>),
    /// The same, where the variable names another home folder.
    Home(&'static str, &'static str),
    /// An administrator's file.
    System(&'static str),
}

impl Place {
    pub fn path(&self, root: &Path) -> Option<PathBuf> {
        match *self {
            Self::Project(file) | Self::Shared(file) => Some(root.join(file)),
            Self::User(file, variable) => match variable.and_then(env::var).zip(file.split_once('/')) {
                Some((folder, (_, below))) => Some(Path::new(&folder).join(below)),
                None => Some(etcetera::home_dir().ok()?.join(file)),
            },
            Self::Home(file, variable) => {
                Some(env::var(variable).map(PathBuf::from).or_else(|| etcetera::home_dir().ok())?.join(file))
            }
            Self::System(file) => {
                Some(Path::new(&env::var("TRACER_GUARD_SYSTEM_ROOT").unwrap_or("/".into())).join(file))
            }
        }
    }
}

pub(super) const fn disable_all_hooks(places: &'static [Place]) -> Switch {
    Switch { name: "disableAllHooks = true", places, turns_off: |settings, _| settings["disableAllHooks"].as_bool() }
}

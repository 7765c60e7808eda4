//! Stands in for `agents` in a build of the gate alone.
#![allow(clippy::unused_self, clippy::unnecessary_wraps)]

use std::ffi::OsString;

use serde_json::{Value, json};
use tg_git::Repo;

use super::output;
use crate::error::{Error, Exit, Result};
use crate::install::Changes;

const MISSING: &str = "this build of tracer-guard has the gate alone, without agent hooks";

pub struct Selection;

impl Selection {
    pub fn new(names: &[String]) -> Result<Self> {
        if names.is_empty() {
            Ok(Self)
        } else {
            Err(Error::usage(MISSING).hint("install it with its default features"))
        }
    }

    pub fn install(&self, _: &Repo, _: &mut Changes) -> Result<bool> {
        Ok(true)
    }

    pub fn uninstall(&self, _: &Repo, _: &mut Changes) -> Result<()> {
        Ok(())
    }
}

pub fn status(_: &Repo) -> (Value, Vec<String>, bool) {
    (json!([]), Vec::new(), true)
}

/// A teammate may have committed the hooks. Any exit code but 0 would deny the agent every tool.
pub fn hook(_: &[OsString]) -> Result<Exit> {
    output::err(&[format!("tracer-guard: warning: {MISSING}")])?;
    Ok(Exit::Ok)
}

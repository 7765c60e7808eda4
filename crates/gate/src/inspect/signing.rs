//! Signs and checks approvals with `ssh-keygen -Y`, as git does for commits.

use std::fmt::Write;
use std::path::Path;

use tg_base::{Context, files};
use tg_policy::approval::Approval;
use tg_policy::owner_key;

use crate::error::{Error, Result};

/// Keeps a signature that an owner made for anything else from counting as an approval.
const NAMESPACE: &str = "tracer-guard-approval";

pub fn sign(key: &Path, approval: &Approval) -> Result<String> {
    let dir = tempfile::tempdir().cannot("create a temporary folder")?;
    // From a file, so that the terminal stays free for a passphrase.
    let statement = dir.path().join("approval");
    files::write(&statement, approval.statement().as_bytes())?;
    let command = duct::cmd!("ssh-keygen", "-q", "-Y", "sign", "-n", NAMESPACE, "-f", key, &statement);
    let output = command
        .stdout_null()
        .stderr_capture()
        .unchecked()
        .run()
        .map_err(|cause| Error::NoSshKeygen(cause.to_string()))?;
    match files::read(&statement.with_extension("sig"))? {
        Some(signature) if output.status.success() => Ok(String::from_utf8_lossy(&signature).into_owned()),
        _ => Err(Error::CannotSign {
            key: key.to_owned(),
            said: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        }),
    }
}

pub fn is_signed_by(owners: &[String], approval: &Approval) -> Result<bool> {
    let Some(signature) = approval.signature.as_ref().filter(|_| !owners.is_empty()) else { return Ok(false) };
    let dir = tempfile::tempdir().cannot("create a temporary folder")?;
    let (signers, signed) = (dir.path().join("signers"), dir.path().join("signature"));
    let allowed = owners.iter().filter_map(|owner| owner_key(owner)).fold(String::new(), |mut lines, key| {
        let _ = writeln!(lines, "owner {key}");
        lines
    });
    files::write(&signers, allowed.as_bytes())?;
    files::write(&signed, signature.replace("\r\n", "\n").as_bytes())?;
    let command = duct::cmd!("ssh-keygen", "-Y", "verify", "-n", NAMESPACE, "-I", "owner", "-f", signers, "-s", signed);
    let output = command.stdin_bytes(approval.statement()).stdout_null().stderr_null().unchecked().run();
    Ok(output.map_err(|cause| Error::NoSshKeygen(cause.to_string()))?.status.success())
}

//! tape and tap.

use super::package::{Package, carried};
use super::{REPORT, then};
use crate::scripts;

/// Each file gets a process, as a crash or a `test.only` would end a shared one. node takes no path for a glob.
pub fn tape(package: &Package) -> String {
    let call = package.call_of("tape");
    let flags =
        carried(&call.after, "-r --require --import", "").into_iter().chain(["-r".into(), scripts::word("tape.cjs")]);
    let flags = flags.collect::<Vec<_>>().join(" ");
    format!("code=0; for f; do node {flags} \"$f\" || code=$?; done; exit $code")
}

pub fn tap(package: &Package) -> String {
    let wanted = ["devDependencies", "dependencies"].iter().find_map(|kind| package.manifest[kind]["tap"].as_str());
    let major =
        wanted.and_then(|range| range.trim_start_matches(['^', '~', '=']).split('.').next()?.parse::<u32>().ok());
    // A few tests never reach the coverage that tap asks for.
    let coverage = match major {
        Some(..13) => "--no-coverage",
        Some(..18) => "--no-coverage --no-check-coverage",
        _ => "--disable-coverage --allow-empty-coverage",
    };
    let call = package.call_of("tap");
    let mut flags = carried(&call.after, "--node-arg --test-env --before --after --timeout -t --rcfile", "--ts --jsx");
    flags.push(coverage.into());
    let run = format!("tap {} --no-bail -j1 -Rtap \"$@\" >{REPORT}", flags.join(" "));
    then(&run, &format!("cat {REPORT}"))
}

//! mocha.

use tg_base::text::quote;

use super::package::{Package, carried};
use crate::scripts;

/// The flags that set tests up, as against those that choose them or report on them.
const WITH_VALUE: &str = "--require -r --file --ui -u --timeout -t --retries --config --package --opts --compilers \
    --loader --experimental-loader --import --node-option -n --global --globals";
/// How those without a value start.
const SWITCHES: &str = "--check-leaks --delay --no-config --no-package --no-timeout --experimental- --expose --harmony";

/// Whether a file needs the `tdd` interface, which a task runner or an old `mocha.opts` may be all that names.
fn is_tdd(source: &str) -> bool {
    let calls = |name: &str| source.lines().any(|line| line.trim_start().starts_with(name));
    calls("test(") && !calls("it(")
}

/// `is_configured` says that the package has settings for mocha. `source` is that of a test file.
pub fn command(package: &Package, is_configured: bool, source: &str) -> String {
    let call = package.call_of("mocha");
    // nyc and c8 are left out, but what nyc would have loaded is not.
    let by_nyc = package.manifest["nyc"]["require"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    let by_nyc = by_nyc.filter(|_| call.before.iter().any(|word| word == "nyc"));
    let mut flags: Vec<String> = by_nyc.flat_map(|name| ["--require".into(), quote(name)]).collect();
    flags.extend(carried(&call.before, "--require --import --loader", ""));
    flags.extend(carried(&call.after, WITH_VALUE, SWITCHES));
    let names_ui =
        flags.iter().any(|flag| flag == "-u" || ["--ui", "--config", "--opts"].iter().any(|it| flag.contains(it)));
    flags.extend((!is_configured && !names_ui && is_tdd(source)).then(|| "--ui tdd".into()));
    flags.extend(["--reporter".into(), scripts::word("mocha.cjs")]);
    format!("TRACER_GUARD_FILES=$(printf '%s\\n' \"$@\") mocha {} \"$@\"", flags.join(" "))
}

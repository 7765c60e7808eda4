//! mocha.

use tg_base::text::quote;

use super::package::{Package, carried};
use crate::scripts;

/// The flags that set tests up, as against those that choose them or report on them.
const WITH_VALUE: &str = "--require -r --file --ui -u --timeout -t --retries --config --package --opts --compilers \
    --loader --experimental-loader --import --node-option -n --global --globals";
/// How those without a value start.
const SWITCHES: &str = "--check-leaks --delay --no-config --no-package --no-timeout --experimental- --expose --harmony";

pub fn command(package: &Package) -> String {
    let call = package.call_of("mocha");
    // nyc and c8 are left out, but what nyc would have loaded is not.
    let by_nyc = package.manifest["nyc"]["require"].as_array().into_iter().flatten().filter_map(|name| name.as_str());
    let by_nyc = by_nyc.filter(|_| call.before.iter().any(|word| word == "nyc"));
    let mut flags: Vec<String> = by_nyc.flat_map(|name| ["--require".into(), quote(name)]).collect();
    flags.extend(carried(&call.before, "--require --import --loader", ""));
    flags.extend(carried(&call.after, WITH_VALUE, SWITCHES));
    flags.extend(["--reporter".into(), scripts::word("mocha.cjs")]);
    format!("{}TRACER_GUARD_FILES=$(printf '%s\\n' \"$@\") mocha {} \"$@\"", call.variables(), flags.join(" "))
}

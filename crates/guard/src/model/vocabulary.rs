//! What the usual names of functions and values say about them, in any language.

use crate::code::words::name_words;

/// Words or phrases, with commas between them.
pub struct Words(&'static str);

impl Words {
    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split(',').map(str::trim)
    }

    /// Whether the name is one of these, whatever its case and underscores.
    pub fn has(&self, name: &str) -> bool {
        let plain: String = name.chars().filter(|letter| *letter != '_').collect();
        self.each().any(|word| word.eq_ignore_ascii_case(&plain))
    }

    /// Whether one of these is among the words of the name.
    pub fn is_in(&self, name: &str) -> bool {
        let words = format!(" {} ", name_words(name).join(" "));
        self.each().any(|word| words.contains(&format!(" {word} ")))
    }

    pub fn starts(&self, name: &str) -> bool {
        name_words(name).first().is_some_and(|first| self.has(first))
    }
}

pub const LOGGERS: Words = Words("log, logger, logging, console, warnings, slog, logrus, tracing, klog");
pub const LOG_CALLS: Words = Words("log, debug, info, warn, warning, trace, print, println, eprintln, deprecate, dbg");
pub const NEVER_RETURNS: Words = Words("abort, panic, panicf, exit, die, bail, fatal, fatalf, throw, unreachable");
pub const ERRORS: Words = Words(
    "err, error, errors, errorf, exception, forbidden, unauthorized, denied, deny, reject, refuse, fail, failure, \
     invalid, bad, not found, not allowed, too large, too many, einval, eperm, eacces",
);
pub const STATUSES: Words = Words("status, response, abort, send, json, code, head, header, render");
/// A function whose name starts so answers a question.
pub const QUESTIONS: Words = Words("is, has, have, can, may, should, contains, are, needs");
/// So does one with these words, which compares secrets.
pub const COMPARISONS: Words =
    Words("compare digest, secure compare, equal, equals, password verify, check password, checkpw");
/// A function whose name starts so works out a value, and does nothing with it.
pub const CALCULATIONS: Words =
    Words("is, has, check, validate, verify, parse, format, to, as, from, make, build, new, decode, encode, normalize");
/// A true answer from such a function refuses.
pub const DANGERS: Words = Words(
    "unsafe, insecure, invalid, bad, blocked, banned, forbidden, denied, dangerous, malicious, suspicious, disallowed, \
     expired, revoked, exceeds, exceeded, too, untrusted, illegal, blacklisted, traversal, outside",
);
/// A false answer from such a function refuses, and a list with such a name lets its entries through.
pub const PERMISSIONS: Words = Words(
    "safe, secure, valid, validate, verify, verified, trusted, trust, allow, allowed, allowlist, whitelist, permitted, \
     permission, authorize, authorized, authenticate, authenticated, signed, can, may, ok, inside, within, exempt",
);
pub const LIMITS: Words = Words("max, maximum, limit, capacity, quota, attempts");
/// Calls that make any text harmless, so that it does not matter which text they get.
pub const ESCAPES: Words = Words(
    "escape, escapehtml, htmlescape, escapestring, htmlescapestring, queryescape, quote, quoteplus, encodeuricomponent",
);
/// Methods that give a stretch of a text.
pub const CUTS: Words = Words("slice, substring, substr");
/// Methods that change the object that they are called on.
pub const MUTATORS: Words = Words(
    "append, add, push, pushstr, extend, insert, update, remove, discard, delete, pop, clear, set, setdefault, put, \
     addall, unshift, shift, splice, sort, reverse, truncate, retain",
);
/// Calls that only compute a value, so that it does not matter when they are made.
pub const PURE_CALLS: Words = Words(
    "str, int, float, bool, bytes, list, dict, set, tuple, string, number, isinstance, issubclass, type, hasattr, \
     getattr, get, keys, values, items, strip, lstrip, rstrip, trim, trimspace, lower, upper, tolowercase, touppercase, \
     tolower, split, rsplit, partition, rpartition, join, format, sprintf, slice, substring, substr, indexof, find, \
     startswith, endswith, encode, decode, replace, range, enumerate, zip, min, max, sorted, isarray, tostring, clone, \
     iter, map, filter, collect, into, ok, some, super, cast, repr, compile, group",
);
/// Calls that find less with each further argument.
pub const QUERIES: Words = Words("filter, filterby, where, getobjector404, getlistor404");
/// Calls that change or destroy something outside the program.
pub const EFFECTS: Words = Words(
    "delete, destroy, drop, purge, unlink, rmtree, update, insert, save, commit, write, exec, execute, eval, system",
);
/// Calls that always give a value.
pub const CONVERSIONS: Words = Words("int, float, str, bytes, list, dict, tuple, number, string, parseint");
/// Calls that can bring back what a check or a cleaning took out.
pub const DECODINGS: Words = Words(
    "unescape, unquote, decode uri, percent decode, url decode, urldecode, unhexlify, b64decode, markup, mark safe, expanduser, expandvars, raw",
);
/// Words that a line which refuses, bounds or cleans tends to have.
pub const DEFENCES: Words = Words(
    "raise, throw, abort, assert, deny, denied, reject, forbidden, invalid, error, err, escape, quote, sanitize, clean, \
     strip, safe, secure, valid, validate, verify, check, allowed, trusted, limit, max, min, auth, permission, require, required, \
     csrf, compare, token, encode",
);
/// In a file that is not parsed, words that leave a block, and words that open a branch.
pub const JUMPS: Words = Words("return, goto, continue, break, next");
pub const BRANCHES: Words = Words("if, unless, else, elsif, elseif, rescue, catch");
/// In a file that is not parsed, words that start a function or a block of a template.
pub const STARTS: Words = Words("def, function, fun, func, fn, sub, macro, block");
/// Calls that give a text back with parts of it changed.
pub const EDITS: Words =
    Words("strip, lstrip, rstrip, trim, replace, sub, unquote, unescape, decode, split, lower, normpath");
const CRASHES: Words = Words(
    "crash, crashes, crashing, panic, panics, dos, do s, denial, exception, uncaught, unhandled, nil, null, bounds, overflow, \
     enumeration, leak, disclosure, 500",
);
const SLOWNESS: Words = Words("redos, re do s, backtracking, catastrophic, quadratic, linear time, cwe 1333, cwe 400");
const TIMING: Words = Words(
    "timing attack, timing attacks, timing leak, timing leaks, timing leakage, timing oracle, \
     timing safe, constant time, side channel, cwe 208",
);

/// Whether the words of a note tell of a pattern or a loop that was slow.
pub fn tells_of_slowness(text: &str) -> bool {
    SLOWNESS.is_in(text)
}

/// Whether they tell of a secret that the time of an answer gave away.
pub fn tells_of_timing(text: &str) -> bool {
    TIMING.is_in(text)
}

/// Whether a true answer from a function of this name refuses.
pub fn names_a_danger(name: &str) -> bool {
    DANGERS.is_in(name)
}

/// Whether a false answer from a function of this name surely accepts. One that only names a danger may check against it.
pub fn asks_for_a_danger(name: &str) -> bool {
    QUESTIONS.starts(name) && names_a_danger(name) && !PERMISSIONS.is_in(name) && !Words("no, not, free").is_in(name)
}

/// Whether they tell of a flaw that showed as an error: a crash, or a refusal that gave something away.
pub fn tells_of_a_crash(text: &str) -> bool {
    CRASHES.is_in(text)
}

/// Whether a name or a keyword is one of code that refuses, bounds or cleans.
pub fn speaks_of_a_defence(word: &str) -> bool {
    DEFENCES.is_in(word)
}

/// Whether a call with this name is likely to refuse, bound or clean.
pub fn names_a_defence(name: &str) -> bool {
    DEFENCES.is_in(name) && !ERRORS.is_in(name)
}

/// Whether a statement that starts with this name only writes to a log.
pub fn names_a_log(name: &str) -> bool {
    LOGGERS.has(name) || LOG_CALLS.has(name)
}

/// Whether a function or a value with this name stands for an error.
pub fn names_an_error(name: &str) -> bool {
    ERRORS.is_in(name) && !QUESTIONS.starts(name) && !["check", "get", "clear", "on"].contains(&&*name_words(name)[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_against_a_danger_does_not_ask_for_one() {
        for name in ["validate_path_traversal", "check_traversal", "is_not_expired", "isSafeFromTraversal"] {
            assert!(!asks_for_a_danger(name), "{name}");
        }
        assert!(asks_for_a_danger("hasUnsafeKey"));
    }
}

//! The built-in standards: one short page for each kind of weakness.

macro_rules! pages {
    ($($cwe:literal),*) => {
        &[$(($cwe, include_str!(concat!("../../standards/", $cwe, ".md")))),*]
    };
}

/// Each CWE id with its page, whose first line is its title.
pub const STANDARDS: &[(&str, &str)] = pages!(
    "CWE-20", "CWE-22", "CWE-78", "CWE-79", "CWE-89", "CWE-94", "CWE-116", "CWE-125", "CWE-134", "CWE-184", "CWE-190",
    "CWE-200", "CWE-295", "CWE-347", "CWE-416", "CWE-476", "CWE-489", "CWE-502", "CWE-611", "CWE-693", "CWE-770",
    "CWE-787", "CWE-862"
);

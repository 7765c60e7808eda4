//! Source code as the comparison sees it: files, their functions, their statements and their words.

pub mod module;
pub mod project;
pub mod statement;
pub mod words;

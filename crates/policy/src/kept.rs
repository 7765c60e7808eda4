//! Splits text into statements without a parser, for [`crate::wire`].

mod lexer;
mod normal;
mod statements;

pub use self::statements::{Statement, statements};

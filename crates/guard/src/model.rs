//! What a function does, worked out from its syntax: each exit, call and store, and the condition under which it happens.
//!
//! Values are written in terms of the function's inputs. So local names, the order of tests and the helpers through
//! which a value passes leave no trace, and two ways to write the same thing come out equal.

pub mod conditions;
pub mod feasible;
pub mod pattern;
pub mod reader;
pub mod summary;
pub mod terms;
pub mod vocabulary;

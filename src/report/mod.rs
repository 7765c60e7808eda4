//! One renderer per format. Each returns text; none prints.

mod advice;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod note;
pub mod proof;
#[cfg(feature = "review")]
pub mod reflect;
pub mod refusal;
#[cfg(feature = "review")]
pub mod review;
pub mod sarif;

pub use self::advice::{Place, Reader};

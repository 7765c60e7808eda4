//! One renderer per format. Each returns text; none prints.

mod advice;
#[cfg(feature = "agent")]
pub mod agent;
#[cfg(feature = "review")]
pub mod audit;
pub mod github;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod note;
#[cfg(feature = "review")]
pub mod page;
pub mod pinning;
pub mod places;
pub mod proof;
#[cfg(feature = "review")]
pub mod reflect;
pub mod refusal;
#[cfg(feature = "review")]
pub mod review;
pub mod sarif;
pub mod search;
mod view;

pub use self::advice::{Place, Reader};
pub use self::view::{FindingView, PendingView, ReportView};

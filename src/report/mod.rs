//! One renderer per format. Each returns text; none prints.

mod advice;
pub mod agent;
pub mod audit;
pub mod github;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod note;
pub mod page;
pub mod pinning;
pub mod places;
pub mod proof;
pub mod reflect;
pub mod refusal;
pub mod review;
pub mod sarif;
pub mod search;
mod view;

pub use self::advice::{Place, Reader};
pub use self::view::{FindingView, PendingView, ReportView};

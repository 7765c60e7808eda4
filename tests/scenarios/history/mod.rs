//! Notes made from a fix in history: their kept cases and their undo.

mod by_hand;
#[cfg(feature = "review")]
mod drift;
#[cfg(feature = "review")]
mod judging;
#[cfg(feature = "review")]
mod languages;
#[cfg(feature = "review")]
mod proving;
#[cfg(feature = "review")]
mod runaway;
#[cfg(feature = "review")]
mod site;

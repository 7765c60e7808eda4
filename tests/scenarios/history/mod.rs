//! Notes made from a fix in history: their kept cases and their undo.

mod by_hand;
mod drift;
mod expected_outputs;
mod judging;
mod languages;
mod line_endings;
mod proving;
mod runaway;
mod site;

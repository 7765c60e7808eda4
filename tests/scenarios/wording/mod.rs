//! Whole messages as a user reads them. Each test keeps a transcript in `snapshots/`, so that a change of
//! wording shows in review. `INSTA_UPDATE=always cargo test --test scenarios wording::` rewrites them.

/// Compares a transcript with the file that is named after the calling test.
macro_rules! assert_wording {
    ($transcript:expr) => {
        insta::with_settings!({filters => $transcript.filters(), omit_expression => true}, {
            insta::assert_snapshot!($transcript.text());
        })
    };
}

mod agent;
mod approve;
mod attempts;
mod causes;
mod errors;
mod json;
mod proofs;
mod review;
mod status;
mod transcript;

//! What a guard is: which guards a change added, what has become of one, and how it can be switched off.
//!
//! Pure: nothing here reads a file or a git object, or starts a process.

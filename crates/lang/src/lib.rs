//! Reads source: syntax trees, definitions, imports, and the one model of a changed file.
//!
//! It reads git objects and writes nothing. It knows nothing of the gate, or of what makes code unsafe.

mod carve;
mod changed;
mod definition;
mod edited;
mod file;
mod imports;
pub mod kept;
mod kinds;
mod language;
mod outline;
mod renamed;
mod rows;
mod shape;
mod source;
mod statements;
mod symbols;
mod syntax;
mod test_files;
mod token_list;
mod tokens;
mod walk;

pub use self::carve::{TestCase, TestFile};
pub use self::changed::{ChangedFile, ParsedFile, contents};
pub use self::definition::{Definition, FILE, MODULE, SymbolKind, enclosing, split_name};
pub use self::edited::{Edited, EditedFunction, edited};
pub use self::file::{Reading, SourceFile};
pub use self::imports::{Import, exported_name, is_import};
pub use self::language::{Language, MAX_SOURCE_BYTES, Parsed};
pub use self::outline::definitions;
pub use self::renamed::Renames;
pub use self::rows::{ROWS, Role, Row};
pub use self::source::{Source, SourceText};
pub use self::statements::Statement;
pub use self::symbols::{ChangedSymbol, SymbolChange, changed_symbols};
pub use self::syntax::{Assign, Call, Case, Exit, Function, Handler, Loop, Parameter, Syntax, TextPart};
pub use self::test_files::is_test_file;
pub use self::token_list::{Span, Token, TokenKind, TokenList, fingerprint};
pub use self::tokens::is_docstring;
pub use self::walk::{Visit, outermost, text, walk, walk_within};

//! The same story in every kind of repository, with real git.

mod clones;
mod filters;
mod formats;
mod index;
mod links;
mod managers;
mod names;
mod pushes;
mod sparse;
mod story;
mod submodules;
mod surroundings;
mod work_trees;

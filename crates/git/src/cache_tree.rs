//! The id of the staged tree, as git has noted it in the index.
//!
//! `git commit` stores the tree before it runs a hook, and commits that very id if the note is still valid afterwards.
//! Any git command or library that could tell us first loads every entry, which is most of what a hook would cost.
//! The format is that of gitformat-index(5).

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::Oid;

/// Times, inode, mode, owner and size.
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
/// All ones for a name that is at least that long.
const NAME_LENGTH: u16 = 0x0fff;

/// `None` if the note is out of date, or the file is not understood.
pub fn root(index: &Path, hash: gix::hash::Kind) -> Option<Oid> {
    read(&mut BufReader::with_capacity(64 << 10, File::open(index).ok()?), hash.len_in_bytes()).ok()?
}

fn read(input: &mut BufReader<File>, id_bytes: usize) -> io::Result<Option<Oid>> {
    let (signature, version) = (array(input)?, u32::from_be_bytes(array(input)?));
    if signature != *b"DIRC" || !(2..=4).contains(&version) {
        return Ok(None);
    }
    for _ in 0..u32::from_be_bytes(array(input)?) {
        skip_entry(input, version, id_bytes)?;
    }
    loop {
        let (name, size) = (array(input)?, u32::from_be_bytes(array(input)?));
        if name == *b"TREE" {
            return first_tree(&mut input.take(size.into()), id_bytes);
        }
        input.seek_relative(size.into())?;
    }
}

fn skip_entry(input: &mut BufReader<File>, version: u32, id_bytes: usize) -> io::Result<()> {
    let skip = |input: &mut BufReader<File>, bytes: usize| input.seek_relative(i64::try_from(bytes).unwrap_or(0));
    skip(input, STAT_BYTES + id_bytes)?;
    let flags = u16::from_be_bytes(array(input)?);
    let more_flags = if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 };
    if version == 4 {
        // How much of the last name to drop, seven bits to a byte; then the rest of this name.
        skip(input, more_flags)?;
        while array::<1>(input)?[0] & 0x80 != 0 {}
        return input.skip_until(0).map(drop);
    }
    let known = more_flags + usize::from(flags & NAME_LENGTH);
    skip(input, known)?;
    let length = STAT_BYTES + id_bytes + 2 + known + input.skip_until(0)?;
    skip(input, length.next_multiple_of(8) - length)
}

/// The root comes first: an empty name, its counts of entries and folders, and its id. It has -1 entries if out of date.
fn first_tree(input: &mut impl BufRead, id_bytes: usize) -> io::Result<Option<Oid>> {
    if !matches!(array(input)?, [0, b'0'..=b'9']) {
        return Ok(None);
    }
    let mut id = vec![0; id_bytes];
    input.skip_until(b'\n')?;
    input.read_exact(&mut id)?;
    Ok(Oid::try_from(id.as_slice()).ok())
}

fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use gix::hash::Kind;

    use super::*;
    use crate::Git;

    #[test]
    fn the_root_is_gits_own_until_an_entry_changes() {
        for (hash, version) in [Kind::Sha1, Kind::Sha256].into_iter().flat_map(|hash| [2, 3, 4].map(|it| (hash, it))) {
            let dir = tempfile::tempdir().unwrap();
            let git = |words: &str| {
                let git = Git::new(dir.path(), true).env("GIT_CONFIG_NOSYSTEM", "1");
                git.env("GIT_CONFIG_GLOBAL", dir.path().join("none")).args(words.split(' '))
            };
            git(if hash == Kind::Sha1 { "init --object-format=sha1" } else { "init --object-format=sha256" })
                .run()
                .unwrap();
            let blob = git("hash-object -w --stdin").input("text").oid().unwrap();
            let add = |name: &str| git("update-index --index-info").input(format!("100644 {blob}\t{name}\n")).run();
            // Every padding, and names around the length that the flags can hold.
            for length in (1..=8).chain(4093..=4097) {
                add(&format!("{}/f", "n".repeat(length))).unwrap();
            }
            if version > 2 {
                git("update-index --skip-worktree nn/f").run().unwrap();
            }
            git(&format!("update-index --index-version {version}")).run().unwrap();
            let index = dir.path().join(".git/index");
            assert_eq!((std::fs::read(&index).unwrap()[7], root(&index, hash)), (version, None));

            let tree = git("write-tree").oid().unwrap();
            assert_eq!(root(&index, hash), Some(tree));
            let whole = std::fs::read(&index).unwrap();
            for length in (0..whole.len()).step_by(97) {
                std::fs::write(dir.path().join("cut"), &whole[..length]).unwrap();
                assert!(root(&dir.path().join("cut"), hash).is_none_or(|found| found == tree));
            }
            git("update-index --split-index").run().unwrap();
            assert_eq!(root(&index, hash), Some(tree));
            add("n/new").unwrap();
            assert_eq!(root(&index, hash), None);
        }
    }
}

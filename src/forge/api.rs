//! A forge's REST API, through `curl`, which knows the machine's proxies and certificates.

use bstr::ByteSlice;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The most that either forge gives.
const PAGE_ITEMS: usize = 100;
const MAX_PAGES: usize = 100;

pub struct Api {
    /// What each path is added to.
    pub root: String,
    pub headers: Vec<String>,
    /// What to do if it does not answer.
    pub hint: &'static str,
}

impl Api {
    fn failure(&self, url: &str, problem: &str) -> Error {
        Error::inconclusive(format!("cannot read the reviews at {url}: {problem}")).hint(self.hint)
    }

    /// The answer, and whether its headers name a next page.
    fn fetch<T: DeserializeOwned>(&self, path: &str) -> Result<(T, bool)> {
        let url = format!("{}{path}", self.root);
        // `-q` leaves .curlrc unread. The token goes through standard input, where no other process sees it.
        let flags = ["-q", "--silent", "--show-error", "--fail", "--retry", "2", "--max-time", "60", "--include"];
        let arguments = flags.into_iter().chain(["--globoff", "--header", "@-", "--url", &url]);
        let curl = duct::cmd("curl", arguments).stdin_bytes(self.headers.join("\n")).stdout_capture().stderr_capture();
        let done =
            curl.unchecked().run().map_err(|error| self.failure(&url, &format!("cannot start curl: {error}")))?;
        if !done.status.success() {
            return Err(self.failure(&url, done.stderr.to_str_lossy().trim()));
        }
        // A proxy and each retry add a block of headers.
        let (mut headers, mut body) = (&b""[..], done.stdout.as_slice());
        while let Some(parts) = body.split_once_str("\r\n\r\n").filter(|_| body.starts_with(b"HTTP/")) {
            (headers, body) = parts;
        }
        let answer = serde_json::from_slice(body).map_err(|error| self.failure(&url, &error.to_string()))?;
        Ok((answer, headers.contains_str("rel=\"next\"")))
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        Ok(self.fetch(path)?.0)
    }

    /// All pages, or an error: a later one may take an approval back.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let (items, has_next): (Vec<T>, _) = self.fetch(&format!("{path}?per_page={PAGE_ITEMS}&page={page}"))?;
            let is_last = !has_next && items.len() < PAGE_ITEMS;
            all.extend(items);
            if is_last {
                return Ok(all);
            }
        }
        let problem = format!("there are more than {MAX_PAGES} pages");
        Err(self.failure(path, &problem).hint("open a new pull request for this branch"))
    }
}

//! Fetching a model's files from Hugging Face into the cache that its other clients use.
//!
//! The `hf-hub` crate ignores `HF_HUB_OFFLINE` and `HF_HUB_DOWNLOAD_TIMEOUT`, takes `~` for a
//! folder's name and checks no hash. With the revision and the hashes pinned, a file is one request.

#[cfg(test)]
mod tests;

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::blocking::Client;
use sha2::{Digest, Sha256};

use crate::whole_file;

/// One version of a file on the hub.
pub struct PinnedFile {
    pub repository: &'static str,
    pub commit: &'static str,
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// A Hugging Face server and the local cache of its files.
pub struct Hub {
    endpoint: String,
    token: Option<String>,
    is_offline: bool,
    cache: PathBuf,
    /// How long the server may stay silent.
    patience: Duration,
}

impl Hub {
    /// The server and the cache that the environment names, as it does for the Python client.
    pub fn from_env() -> Result<Self> {
        Self::new(|name| env::var_os(name), env::home_dir())
    }

    fn new(variable: impl Fn(&str) -> Option<OsString>, home: Option<PathBuf>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().trim().to_owned());
        let under = |name, rest| variable(name).map(|folder| Path::new(&folder).join(rest));
        let cache = variable("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or_else(|| under("HF_HOME", "hub"))
            .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
            .unwrap_or("~/.cache/huggingface/hub".into());
        let cache = match cache.strip_prefix("~") {
            Ok(rest) => home.context("there is no home folder: set HF_HOME")?.join(rest),
            Err(_) => cache,
        };
        let endpoint = text("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let offline = text("HF_HUB_OFFLINE").unwrap_or_default().to_uppercase();
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: text("HF_TOKEN").filter(|token| !token.is_empty()),
            is_offline: matches!(&*offline, "1" | "ON" | "YES" | "TRUE"),
            cache,
            patience: Duration::from_secs(seconds.filter(|&it| it > 0).unwrap_or(30).into()),
        })
    }

    /// The path of a file. Only one that is not in the cache needs the network.
    pub fn fetch(&self, file: &PinnedFile) -> Result<PathBuf> {
        let PinnedFile { repository, commit, name, .. } = file;
        let folder = format!("models--{}/snapshots/{commit}", repository.replace('/', "--"));
        let folder = self.cache.join(folder);
        if !folder.join(name).is_file() {
            ensure!(
                !self.is_offline,
                "{name} of {repository} is not in {}, and HF_HUB_OFFLINE forbids a download",
                folder.display()
            );
            self.download(file, &folder).with_context(|| {
                format!("cannot download {name} of {repository} from {}", self.endpoint)
            })?;
        }
        Ok(folder.join(name))
    }

    fn download(&self, file: &PinnedFile, folder: &Path) -> Result<()> {
        let &PinnedFile { repository, commit, name, bytes, sha256 } = file;
        // The client reads the proxy variables, and keeps the token from other servers that it is
        // redirected to. Its time limit is for each read.
        let client = Client::builder().timeout(self.patience);
        let client = client.user_agent(concat!("acl/", env!("CARGO_PKG_VERSION"))).build()?;
        let request = client.get(format!("{}/{repository}/resolve/{commit}/{name}", self.endpoint));
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token));
        let response = request.send()?.error_for_status()?;

        let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
        let bar = ProgressBar::new(bytes).with_style(style).with_message(name);
        let mut content = bar.with_finish(ProgressFinish::AndClear).wrap_read(response);
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        whole_file::create(&folder.join(name), |draft| {
            let (mut hash, mut received, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
            while let len @ 1.. = content.read(&mut buffer)? {
                received += len as u64;
                ensure!(received <= bytes, "received more than its {bytes} bytes");
                hash.update(&buffer[..len]);
                draft.write_all(&buffer[..len])?;
            }
            ensure!(received == bytes, "received {received} bytes instead of {bytes}");
            let hash: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
            ensure!(hash == sha256, "its SHA-256 hash is {hash} instead of {sha256}");
            Ok(())
        })
    }
}

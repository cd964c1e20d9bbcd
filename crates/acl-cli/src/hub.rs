//! Fetching a model's files from Hugging Face into the cache that its other clients use.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use hf_hub::api::Progress;
use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};
use indicatif::ProgressBar;

/// The repository of the weights and labels that `acl classify` uses.
pub const RESNET_50: &str = "microsoft/resnet-50";

/// A Hugging Face server and the local cache of its files.
pub struct Hub {
    endpoint: String,
    cache: Cache,
    /// How long the server may stay silent.
    patience: Duration,
}

impl Hub {
    /// The server and cache that the environment names, with the Python client's defaults.
    pub fn from_env() -> Result<Self> {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        let folder = cache_folder(variable, env::home_dir())
            .context("there is no home folder for the model cache: set HF_HOME")?;
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        Ok(Self {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            cache: Cache::new(std::path::absolute(folder)?),
            patience: Duration::from_secs(seconds.unwrap_or(30)),
        })
    }

    /// The path of a model's file. Only a file that is not in the cache needs the network.
    pub fn fetch(&self, model: &str, file: &str) -> Result<PathBuf> {
        match self.cache.model(model.to_owned()).get(file) {
            Some(path) => Ok(path),
            None => self.download(model, file).with_context(|| {
                format!("cannot download {file} of {model} from {}", self.endpoint)
            }),
        }
    }

    fn download(&self, model: &str, file: &str) -> Result<PathBuf> {
        let api = ApiBuilder::from_cache(self.cache.clone()).with_endpoint(self.endpoint.clone());
        let (repository, name) = (api.build()?.model(model.to_owned()), file.to_owned());

        // hf-hub has no read timeout, so it runs on a thread that can be abandoned.
        let (sender, events) = mpsc::channel();
        let worker =
            thread::spawn(move || repository.download_with_progress(&name, Reporter(sender)));
        let mut bar = ProgressBar::no_length();
        loop {
            match events.recv_timeout(self.patience) {
                Ok(Event::Started { size }) => bar.init(size, file),
                Ok(Event::Received { bytes }) => bar.inc(bytes as u64),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    bail!("the server sent nothing for {:?}", self.patience)
                }
            }
        }
        bar.finish_and_clear();

        match worker.join().map_err(|_| anyhow!("the server's reply was malformed"))? {
            Ok(path) => keep_if_whole(path, bar.length().unwrap_or(0)),
            Err(error) => {
                if !matches!(error, ApiError::LockAcquisition(_) | ApiError::IoError(_)) {
                    self.discard_partial_files(model);
                }
                // Its text already includes its causes.
                bail!("{error}")
            }
        }
    }

    /// Drops what earlier attempts left, which would otherwise block every later one if the server
    /// cannot resume from it.
    fn discard_partial_files(&self, model: &str) {
        let blobs = self.cache.path().join(Repo::model(model.into()).folder_name()).join("blobs");
        for entry in fs::read_dir(blobs).into_iter().flatten().flatten() {
            if entry.path().extension() == Some("part".as_ref()) {
                // The download's own error is the one to report.
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// hf-hub caches whatever arrived, even if a proxy cut it short or ignored the request to resume.
fn keep_if_whole(path: PathBuf, announced: u64) -> Result<PathBuf> {
    let size = fs::metadata(&path)?.len();
    if size != announced {
        let blob = path.canonicalize()?;
        let is_link = path.is_symlink();
        fs::remove_file(&path)?;
        if is_link {
            fs::remove_file(blob)?;
        }
        bail!("received {size} bytes instead of {announced}");
    }
    Ok(path)
}

fn cache_folder(
    variable: impl Fn(&str) -> Option<String>,
    home: Option<PathBuf>,
) -> Option<PathBuf> {
    let under = |name, rest| variable(name).map(|folder| Path::new(&folder).join(rest));
    variable("HF_HUB_CACHE")
        .map(PathBuf::from)
        .or_else(|| under("HF_HOME", "hub"))
        .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
        .or_else(|| Some(home?.join(".cache/huggingface/hub")))
}

enum Event {
    Started { size: usize },
    Received { bytes: usize },
}

/// Passes progress on to the waiting thread, for as long as it listens.
struct Reporter(Sender<Event>);

impl Progress for Reporter {
    fn init(&mut self, size: usize, _file: &str) {
        let _ = self.0.send(Event::Started { size });
    }

    fn update(&mut self, bytes: usize) {
        let _ = self.0.send(Event::Received { bytes });
    }

    fn finish(&mut self) {}
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use tempfile::TempDir;

    use super::*;

    const CONTENT: &str = "0123456789abcdefghij";

    /// What the server does with one request for the file's content.
    #[derive(Clone, Copy)]
    enum Reply {
        Whole,
        Cut,
        CutWithoutLength,
        FromTheStart,
        Stall,
    }

    /// A hub on the loopback interface that gives these replies in turn and then goes away.
    fn serve(replies: &'static [Reply]) -> (Hub, TempDir) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for &reply in replies {
                // The first request asks only for the size and version.
                answer(&listener, Reply::Whole);
                answer(&listener, reply);
            }
        });
        let home = TempDir::new().unwrap();
        let cache = Cache::new(home.path().join("hub"));
        (Hub { endpoint, cache, patience: Duration::from_secs(60) }, home)
    }

    fn answer(listener: &TcpListener, reply: Reply) {
        let (stream, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let range = head.iter().find_map(|line| line.strip_prefix("Range: bytes=")).unwrap();
        let start: usize = range.split_once('-').unwrap().0.parse().unwrap();
        let rest = &CONTENT[start..];
        let (length, body) = match reply {
            Reply::Whole => (Some(rest.len()), rest),
            Reply::Cut | Reply::Stall => (Some(rest.len()), &rest[..5]),
            Reply::CutWithoutLength => (None, &rest[..5]),
            Reply::FromTheStart => (Some(CONTENT.len()), CONTENT),
        };
        let length = length.map(|n| format!("Content-Length: {n}\r\n")).unwrap_or_default();
        let response = format!(
            "HTTP/1.1 206 Partial Content\r\nConnection: close\r\nETag: \"e7a9\"\r\n\
             X-Repo-Commit: c0ffee\r\nContent-Range: bytes {start}-19/20\r\n{length}\r\n{body}"
        );
        (&stream).write_all(response.as_bytes()).unwrap();
        if matches!(reply, Reply::Stall) {
            lines.next();
        }
    }

    fn fetch(hub: &Hub) -> Result<String, String> {
        let path = hub.fetch(RESNET_50, "config.json").map_err(|error| format!("{error:#}"))?;
        Ok(fs::read_to_string(path).unwrap())
    }

    #[test]
    fn a_file_is_downloaded_once_into_the_usual_layout() {
        let (hub, home) = serve(&[Reply::Whole]);
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
        let usual = "hub/models--microsoft--resnet-50/snapshots/c0ffee/config.json";
        assert!(home.path().join(usual).is_file());
    }

    #[test]
    fn a_cut_download_fails_and_is_resumed() {
        let (hub, _home) = serve(&[Reply::Cut, Reply::Whole]);
        assert!(fetch(&hub).unwrap_err().starts_with("cannot download config.json"));
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
    }

    #[test]
    fn a_file_of_the_wrong_size_is_not_kept() {
        let (hub, _home) =
            serve(&[Reply::CutWithoutLength, Reply::Cut, Reply::FromTheStart, Reply::Whole]);
        assert!(fetch(&hub).unwrap_err().ends_with("received 5 bytes instead of 20"));
        fetch(&hub).unwrap_err();
        assert!(fetch(&hub).unwrap_err().ends_with("received 25 bytes instead of 20"));
        assert_eq!(fetch(&hub).unwrap(), CONTENT);
    }

    #[test]
    fn a_silent_server_is_given_up_on() {
        let (mut hub, _home) = serve(&[Reply::Stall]);
        hub.patience = Duration::from_millis(200);
        assert!(fetch(&hub).unwrap_err().ends_with("the server sent nothing for 200ms"));
    }

    #[test]
    fn an_unreachable_server_is_named() {
        let (hub, _home) = serve(&[]);
        assert!(fetch(&hub).unwrap_err().contains(&format!("from {}", hub.endpoint)));
    }

    #[test]
    fn the_most_specific_variable_names_the_cache() {
        let folder = |set: &[&str]| {
            cache_folder(|name| set.contains(&name).then(|| name.into()), Some("me".into()))
        };
        assert_eq!(folder(&["HF_HOME", "HF_HUB_CACHE"]), Some("HF_HUB_CACHE".into()));
        assert_eq!(folder(&["HF_HOME", "XDG_CACHE_HOME"]), Some("HF_HOME/hub".into()));
        assert_eq!(folder(&[]), Some("me/.cache/huggingface/hub".into()));
    }
}

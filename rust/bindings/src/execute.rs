//! Running a kernel without the GIL, on a thread pool, while Ctrl-C is watched for.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use entrotex_kernels::{InstructionSet, Run};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{ParameterError, to_python};

/// Below this many nanoseconds of work, waking threads costs more than it saves.
const WORTH_THREADS: f64 = 2e5;
/// Below this, a call ends before anyone misses Ctrl-C.
const WORTH_WATCHING: f64 = 1e7;
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

// These locks are taken only with the GIL held, as it is in `os.fork`, so a child finds them open.
static INSTRUCTIONS: Mutex<InstructionSet> = Mutex::new(InstructionSet::Best);
/// The pool last used, and the process that started it.
static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);

/// Limits the vector instructions to "best", "avx2" or "portable".
#[pyfunction]
pub fn set_instruction_set(name: &str) -> PyResult<()> {
    *INSTRUCTIONS.lock().unwrap_or_else(PoisonError::into_inner) = match name {
        "best" => InstructionSet::Best,
        "avx2" => InstructionSet::Avx2,
        "portable" => InstructionSet::Portable,
        _ => {
            let message =
                format!("the instruction set must be best, avx2 or portable, not {name:?}");
            return Err(ParameterError::new_err(message));
        }
    };
    Ok(())
}

fn instructions() -> InstructionSet {
    *INSTRUCTIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name of the vector instructions in use.
#[pyfunction]
pub fn instruction_set() -> String {
    let level = format!("{:?}", instructions().level());
    level.split('(').next().unwrap_or_default().to_lowercase()
}

/// The cores that this process may use, within any container's quota.
#[pyfunction]
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn pool(_gil: Python<'_>, threads: usize) -> PyResult<Arc<ThreadPool>> {
    let mut slot = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    match slot.take() {
        // After a fork the pool's threads are gone, and dropping it would signal them.
        Some((owner, inherited)) if owner != process => std::mem::forget(inherited),
        Some((_, pool)) if pool.current_num_threads() == threads => *slot = Some((process, pool)),
        _ => {}
    }
    if let Some((_, pool)) = &*slot {
        return Ok(pool.clone());
    }
    let builder =
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|n| format!("entrotex-{n}"));
    let pool = builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(slot.insert((process, Arc::new(pool))).1.clone())
}

/// Runs `kernel` on up to `threads` threads. `cost` is a guess at its nanoseconds on one.
pub fn execute<T: Send>(
    py: Python<'_>,
    threads: usize,
    cost: f64,
    kernel: impl FnOnce(&Run) -> entrotex_kernels::Result<T> + Send,
) -> PyResult<T> {
    if cost < if threads > 1 { WORTH_THREADS } else { WORTH_WATCHING } {
        let run = Run::new(1, instructions());
        return py.detach(|| kernel(&run)).map_err(to_python);
    }
    let run = &Run::new(threads.max(1), instructions());
    let pool = (threads > 1).then(|| pool(py, threads)).transpose()?;
    let (sender, receiver) = channel();
    // Only this thread can run Python's signal handlers, so it waits while others work.
    let task = move || drop(sender.send(kernel(run)));
    let watch = move || loop {
        match receiver.recv_timeout(WATCH_INTERVAL) {
            Ok(result) => return result.map_err(to_python),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("a kernel failed"));
            }
            Err(RecvTimeoutError::Timeout) => {
                Python::attach(|py| py.check_signals()).inspect_err(|_| run.cancel())?;
            }
        }
    };
    py.detach(move || match pool {
        Some(pool) => pool.in_place_scope(|scope| {
            scope.spawn(|_| task());
            watch()
        }),
        // A thread of its own: callers that each ask for one thread must not queue for the same.
        None => std::thread::scope(|scope| {
            scope.spawn(task);
            watch()
        }),
    })
}

#pragma once

// Ctrl-C, SIGTERM and a closed terminal ask a run to save and stop.
namespace mcr::tools {

/// Leaves the signals to an idle thread; this one and all that it starts later block them. oneDNN's matrix product
/// points the stack at a buffer on the heap, so a handler that interrupted it would write over other memory.
void keep_signals_off_workers();

/// From now on a signal only sets `stop_requested`. With `second_kills`, another that comes over a second later ends
/// the process; one that comes sooner is the same request, passed on by a launcher.
void stop_on_signals(bool second_kills);

bool stop_requested();

}  // namespace mcr::tools

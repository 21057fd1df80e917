"""What stands in for process groups and signals on Windows."""

import ctypes
import sys

assert sys.platform == "win32"

import win32api  # noqa: E402
import win32con  # noqa: E402
import win32event  # noqa: E402
import win32job  # noqa: E402

CREATE_SUSPENDED = win32con.CREATE_SUSPENDED


class Job:
    """A process and all that it starts. Windows ends them when the job closes, as it does if Tenon dies."""

    def __init__(self, pid: int) -> None:
        """Put a process that was started suspended into a new job, and let it run."""
        self._job = win32job.CreateJobObject(None, "")
        limits = win32job.QueryInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation)
        limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        win32job.SetInformationJobObject(self._job, win32job.JobObjectExtendedLimitInformation, limits)
        # While this handle is open, no other process gets the id.
        self._process = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, pid)
        try:
            win32job.AssignProcessToJobObject(self._job, self._process)
        finally:
            # The documented call needs the handle of the first thread, which Python closes.
            ctypes.windll.ntdll.NtResumeProcess(ctypes.c_void_p(int(self._process)))

    @property
    def has_processes(self) -> bool:
        counts = win32job.QueryInformationJobObject(self._job, win32job.JobObjectBasicAccountingInformation)
        return bool(counts["ActiveProcesses"])

    def terminate(self) -> None:
        win32job.TerminateJobObject(self._job, 1)

    def close(self) -> None:
        self._job.Close()
        self._process.Close()


def has_ended(pid: int) -> bool:
    try:
        process = win32api.OpenProcess(win32con.SYNCHRONIZE, False, pid)
    except win32api.error:  # No process has the id, or by now it is another user's.
        return True
    return bool(win32event.WaitForSingleObject(process, 0) == win32event.WAIT_OBJECT_0)

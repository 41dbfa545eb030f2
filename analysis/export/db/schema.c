#include "analysis/export/db/schema.h"

#include "analysis/verdict/step_columns.h"

#define COUNT(name, value) ", " name " INTEGER"
#define TIME(name, value) ", " name "Ns INTEGER"
#define SPAN "jobId INTEGER, startNs INTEGER, endNs INTEGER"
#define THREAD_SPAN SPAN ", globalTid INTEGER"
#define EXPLANATION "culprit INTEGER, place INTEGER, estimated INTEGER"

const struct table db_tables[TABLES] = {
	[TABLE_STRING_IDS] = { "STRING_IDS", "id INTEGER PRIMARY KEY, value TEXT" },
	[TABLE_META_DATA] = { "META_DATA", "name TEXT, value TEXT" },
	[TABLE_HOST_INFO] = { "HOST_INFO", "hostUid TEXT, hostName TEXT" },
	[TABLE_SESSION_TIME_INFO] = { "SESSION_TIME_INFO",
				      "startTimeNs INTEGER, endTimeNs INTEGER, jobId INTEGER" },
	[TABLE_RANK_DEVICE_MAP] = { "RANK_DEVICE_MAP",
				    "rankId INTEGER, deviceId INTEGER, jobId INTEGER" },
	[TABLE_ENUM_API_TYPE] = { "ENUM_API_TYPE", "id INTEGER PRIMARY KEY, name TEXT" },
	[TABLE_STEP_TIME] = { "STEP_TIME",
			      "id INTEGER, startNs INTEGER, endNs INTEGER, jobId INTEGER" },
	[TABLE_CANN_API] = { "CANN_API",
			     "startNs INTEGER, endNs INTEGER, type INTEGER, globalTid INTEGER, "
			     "connectionId INTEGER PRIMARY KEY, name INTEGER, jobId INTEGER" },
	[TABLE_TASK] = { "TASK", "startNs INTEGER, endNs INTEGER, deviceId INTEGER, "
				 "connectionId INTEGER, globalTaskId INTEGER, globalPid INTEGER, "
				 "taskType INTEGER, streamId INTEGER, taskId INTEGER, jobId "
				 "INTEGER, estimated INTEGER" },
	[TABLE_COMPUTE_TASK_INFO] = { "COMPUTE_TASK_INFO",
				      "name INTEGER, globalTaskId INTEGER PRIMARY KEY, "
				      "taskType INTEGER, opType INTEGER, blockDim INTEGER, "
				      "mixBlockDim INTEGER, "
				      "inputShapes INTEGER, inputDataTypes INTEGER, inputFormats "
				      "INTEGER, "
				      "outputShapes INTEGER, outputDataTypes INTEGER, "
				      "outputFormats INTEGER, attrInfo INTEGER, place INTEGER" },
	[TABLE_NPU_INFO] = { "NPU_INFO", "id INTEGER, name TEXT, jobId INTEGER" },
	[TABLE_AICORE_FREQ] = { "AICORE_FREQ", "deviceId INTEGER, timestampNs INTEGER, freq "
					       "INTEGER, jobId INTEGER" },
	[TABLE_HBM] = { "HBM", "deviceId INTEGER, timestampNs INTEGER, bandwidth NUMERIC, "
			       "hbmId INTEGER, type INTEGER, jobId INTEGER" },
	[TABLE_NPU_MEM] = { "NPU_MEM", "type INTEGER, ddr NUMERIC, hbm NUMERIC, "
				       "timestampNs INTEGER, deviceId INTEGER, jobId INTEGER" },
	[TABLE_NOTE] = { "NOTE", "text TEXT" },
	[TABLE_JOB] = { "JOB",
			"id INTEGER PRIMARY KEY, host TEXT, pid INTEGER, name TEXT, rank INTEGER, "
			"worldSize INTEGER, verdict TEXT, summary TEXT, stepSource TEXT, "
			"submissions INTEGER, activeNs INTEGER, starvedNs INTEGER, "
			"starvedFraction REAL, starvedLow REAL, starvedHigh REAL, "
			"starvedSource TEXT, epochOffsetNs INTEGER" },
	[TABLE_JOB_PROPERTY] = { "JOB_PROPERTY", "jobId INTEGER, name TEXT, value TEXT" },
	[TABLE_THREAD] = { "THREAD", "jobId INTEGER, globalTid INTEGER, pid INTEGER, tid INTEGER, "
				     "name TEXT" },
	[TABLE_CAUSE] = { "CAUSE", "jobId INTEGER, cause TEXT, starvedNs INTEGER, culprit TEXT, "
				   "place TEXT, advice TEXT" },
	[TABLE_OPERATOR] = { "OPERATOR", "jobId INTEGER, name TEXT, count INTEGER, hostNs INTEGER, "
					 "starvedNs INTEGER" },
	[TABLE_DEVICE_OPERATOR] = { "DEVICE_OPERATOR", "jobId INTEGER, name TEXT, class TEXT, "
						       "count INTEGER, deviceNs INTEGER, "
						       "lowNs INTEGER, highNs INTEGER, flops REAL, "
						       "estimated INTEGER" },
	[TABLE_STEP] = { "STEP", SPAN ", id INTEGER" STEP_COLUMNS(COUNT, TIME, COUNT) },
	[TABLE_STEP_CAUSE] = { "STEP_CAUSE", "jobId INTEGER, stepId INTEGER, cause TEXT, "
					     "hostNs INTEGER, starvedNs INTEGER" },
	[TABLE_STARVED] = { "STARVED",
			    THREAD_SPAN ", cause INTEGER, " EXPLANATION ", stepId INTEGER" },
	[TABLE_OVERLAP] = { "OVERLAP", SPAN ", name INTEGER, estimated INTEGER, stepId INTEGER" },
	[TABLE_THREAD_STATE] = { "THREAD_STATE", THREAD_SPAN ", state INTEGER, " EXPLANATION },
	[TABLE_WAKEUP] = { "WAKEUP", THREAD_SPAN ", wakerGlobalTid INTEGER" },
	[TABLE_CPU_RUN] = { "CPU_RUN", THREAD_SPAN ", cpu INTEGER" },
	[TABLE_IOCTL] = { "IOCTL", THREAD_SPAN ", name INTEGER, bytes INTEGER, result INTEGER" },
	[TABLE_MARK] = { "MARK", THREAD_SPAN ", name INTEGER" },
	[TABLE_QUEUE_DEPTH] = { "QUEUE_DEPTH", "jobId INTEGER, timestampNs INTEGER, "
					       "queueId INTEGER, pending INTEGER" },
	[TABLE_LOSS] = { "LOSS", SPAN },
	[TABLE_COUNTER] = { "COUNTER", SPAN ", deviceId INTEGER, name INTEGER, part INTEGER, "
					    "source INTEGER, value REAL" },
};

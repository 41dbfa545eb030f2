/* libhccl.so of CANN 8.5: each function is only a tail jump, through the PLT, into libhcomm.so. */

/* A jump leaves every argument where it is, so none needs to be named. */
#define JUMP(name)                                                                                 \
	int name##Inner(void);                                                                     \
	int name(void)                                                                             \
	{                                                                                          \
		return name##Inner();                                                              \
	}

JUMP(HcclGetRootInfo)
JUMP(HcclCommInitRootInfo)
JUMP(HcclCommInitRootInfoConfig)
JUMP(HcclGetCommConfigCapability)
JUMP(HcclGetCommName)
JUMP(HcclGetCommAsyncError)
JUMP(HcclCommDestroy)
JUMP(HcclAllReduce)
JUMP(HcclReduceScatter)
JUMP(HcclAllGather)
JUMP(HcclBroadcast)
JUMP(HcclReduce)
JUMP(HcclAlltoAll)
JUMP(HcclSend)
JUMP(HcclRecv)
JUMP(HcclSetConfig)

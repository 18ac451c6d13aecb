/*
 * Memory for a large tree that lasts only until it is printed, as a request does. Allocating and
 * freeing its nodes one by one would be a third of what a step costs agent-run.
 */
#pragma once

/* Every value that is made from now on is freed by json_pool_close, whether it was released or
 * not. Meanwhile no older value may be changed or released, and no other thread may use JSON. */
void json_pool_open(void);
void json_pool_close(void);

/* For lib/json: returns a block from malloc, which a node is about to own. */
void *json_pool_adopt(void *block);

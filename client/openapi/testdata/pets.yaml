openapi: 3.1.0
info: { title: Pets, version: "1" }
paths:
  /pets:
    get:
      operationId: listPets
      summary: Lists the pets, a page at a time.
      tags: [pets]
      parameters:
        - { name: page, in: query, schema: { type: integer } }
      responses:
        "200":
          description: One page.
          headers:
            Link: { schema: { type: string } }
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Pet" } }
    post:
      operationId: addPet
      summary: Adds a pet.
      requestBody:
        required: true
        content: &pet
          application/json:
            schema: { $ref: "#/components/schemas/Pet" }
      responses:
        "201": { description: The new pet., content: *pet }
  /pets/{id}:
    get:
      operationId: getPet
      summary: Gives one pet.
      tags: [pets]
      parameters:
        - { name: id, in: path, required: true, schema: { type: integer } }
      responses:
        "200": { description: The pet., content: *pet }
components:
  schemas:
    Pet:
      type: object
      required: [name]
      properties:
        name: { type: string }
        owner: { type: string }
